// Package excerpt shortens what another program said, for an error or a log.
// It never cuts inside a word: the word may be a key, and a mask knows only
// whole ones.
package excerpt

import (
	"strings"
	"unicode/utf8"
)

// Of is valid UTF-8. Past limit bytes, an ellipsis stands for the rest of text.
func Of[T ~string | ~[]byte](text T, limit int) string {
	if len(text) <= limit {
		return strings.ToValidUTF8(string(text), "\uFFFD")
	}
	for limit > 0 && (!utf8.RuneStart(text[limit]) || inWord(text[limit]) && inWord(text[limit-1])) {
		limit--
	}
	return Of(text[:limit], limit) + "…"
}

func inWord(c byte) bool { return c > ' ' && c < utf8.RuneSelf && c != '"' }
