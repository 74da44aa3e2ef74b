package ui

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/a-h/templ"
)

// Exact shows text with its invisible and direction-changing characters
// marked, so that what a person reads is what a tool receives.
func Exact(text string) templ.Component {
	return templ.Raw(spell(templ.EscapeString(text), `<span class="unseen">U+%04X</span>`))
}

// preformatted makes up for the line end that a browser drops after <pre>.
func preformatted(text string) templ.Component {
	if strings.HasPrefix(text, "\n") {
		text = "\n" + text
	}
	return Exact(text)
}

// Plain is Exact for where no markup can go, such as an attribute.
func Plain(text string) string { return spell(text, "⟨U+%04X⟩") }

func spell(text, format string) string {
	var b strings.Builder
	b.Grow(len(text))
	var previous rune
	for _, r := range text {
		if isUnseen(previous, r) {
			fmt.Fprintf(&b, format, r)
		} else {
			b.WriteRune(r)
		}
		previous = r
	}
	return b.String()
}

func isUnseen(previous, r rune) bool {
	const emojiStyle = '\ufe0f'
	if r >= ' ' && r <= '~' || r == '\n' || r == '\t' || r == emojiStyle && unicode.Is(unicode.So, previous) {
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Number writes n with commas between its thousands.
func Number[N ~int | ~int32 | ~int64 | ~uint32 | ~uint64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count writes "1 tool" or "2 tools".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

func diffClass(line string) string {
	switch line[0] {
	case '+':
		return "added"
	case '-':
		return "removed"
	case '@':
		return "muted"
	default:
		return "kept"
	}
}
