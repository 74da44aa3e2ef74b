package codeintel

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// position is the protocol's: both count from 0, and Character in UTF-16 units.
type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type span struct{ Start position }

// target is a place as a model names it.
type target struct {
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Symbol string `json:"symbol,omitzero"`
	Column int    `json:"column,omitzero"`
}

func splitLines(text string) []string {
	return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

func (t target) in(d *document) (position, error) {
	lines := splitLines(strings.TrimSuffix(strings.TrimSuffix(d.text, "\n"), "\r"))
	if t.Line < 1 || t.Line > len(lines) {
		return position{}, fmt.Errorf("%s has lines 1 to %d, and no line %d", d.name, len(lines), t.Line)
	}
	line := lines[t.Line-1]
	at, err := t.offset(line)
	if err != nil {
		return position{}, fmt.Errorf("%w\n%s:%d: %s%s", err, d.name, t.Line, excerpt(line), t.elsewhere(lines))
	}
	return position{Line: t.Line - 1, Character: len(utf16.Encode([]rune(line[:at])))}, nil
}

// offset is in bytes. With a symbol, a column only chooses among its occurrences.
func (t target) offset(line string) (int, error) {
	runes := []rune(line)
	if t.Symbol == "" {
		if t.Column == 0 {
			return 0, errors.New("give the symbol's name, or its column")
		}
		for at := range line {
			if t.Column--; t.Column == 0 {
				return at, nil
			}
		}
		return 0, fmt.Errorf("the line has columns 1 to %d", len(runes))
	}
	best := -1
	for _, at := range occurrences(line, t.Symbol) {
		if best < 0 || utf8.RuneCountInString(line[:at]) < t.Column {
			best = at
		}
	}
	if best < 0 {
		return 0, fmt.Errorf("%.80q is not on that line", t.Symbol)
	}
	// Of a name such as pkg.Type, the last part is meant.
	name := strings.TrimRightFunc(t.Symbol, func(r rune) bool { return !isWord(r) })
	return best + len(strings.TrimRightFunc(name, isWord)), nil
}

// elsewhere names the nearest line that has the symbol, as lines move with every edit.
func (t target) elsewhere(lines []string) string {
	for distance := 1; distance < len(lines) && t.Symbol != ""; distance++ {
		for _, n := range []int{t.Line + distance, t.Line - distance} {
			if n >= 1 && n <= len(lines) && occurrences(lines[n-1], t.Symbol) != nil {
				return fmt.Sprintf("\nThe nearest line that has it is %d: %s", n, excerpt(lines[n-1]))
			}
		}
	}
	return ""
}

// occurrences finds name where it is not part of a longer word.
func occurrences(line, name string) (found []int) {
	for at := range line {
		if rest, ok := strings.CutPrefix(line[at:], name); ok {
			before, _ := utf8.DecodeLastRuneInString(line[:at])
			if after, _ := utf8.DecodeRuneInString(rest); !isWord(before) && !isWord(after) {
				found = append(found, at)
			}
		}
	}
	return found
}

func isWord(r rune) bool {
	return r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
}

// column counts characters from 1.
func column(line string, units int) int {
	encoded := utf16.Encode([]rune(line))
	return len(utf16.Decode(encoded[:min(max(units, 0), len(encoded))])) + 1
}

func excerpt(line string) string { return fmt.Sprintf("%.200s", strings.TrimSpace(line)) }
