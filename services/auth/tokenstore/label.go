package tokenstore

import (
	"cmp"
	"strings"
	"unicode"
)

const maxName, markLength = 48, 6

// Name is what is shown of a name that a stranger chose: its letters, digits and
// plain punctuation, with nothing that hides, reorders or imitates the text around it.
func Name(chosen string) string {
	kept := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.L, unicode.M, unicode.N) && !unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r) || strings.ContainsRune("._@'()+-", r) {
			return r
		}
		return ' '
	}, chosen)
	runes := []rune(strings.Join(strings.Fields(kept), " "))
	return cmp.Or(strings.TrimSpace(string(runes[:min(len(runes), maxName)])), "unnamed")
}

// Label marks a chosen name with the start of an id that was not chosen. No
// minted token's label has a '#', so the name passes for nobody else's.
func Label(chosen, id string) string { return Name(chosen) + "#" + id[:markLength] }
