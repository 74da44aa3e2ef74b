// Package termtext prepares text for a terminal. What has passed Printable
// cannot drive the terminal, or reorder what it shows.
package termtext

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// MinWidth is the fewest columns that text is laid out in.
const MinWidth = 10

// Printable spells out control characters, but for line ends and tabs.
func Printable(text string) string {
	return spell(strings.ReplaceAll(text, "\r\n", "\n"), unicode.Cc, unicode.Bidi_Control)
}

// Exact also spells out carriage returns and invisible characters, for text
// that a person is asked to approve.
func Exact(text string) string { return spell(text, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }

func spell(text string, hidden ...*unicode.RangeTable) string {
	var b strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && unicode.In(r, hidden...) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Line makes any text one printable line of at most width columns.
func Line(text string, width int) string {
	width = max(width, MinWidth)
	return ansi.Truncate(Printable(strings.Join(strings.Fields(text[:min(len(text), 16*width)]), " ")), width, "…")
}

// Fold breaks printable text at the edge, and keeps its spaces.
func Fold(text string, width int) []string {
	return strings.Split(ansi.Hardwrap(strings.ReplaceAll(text, "\t", "    "), max(width, MinWidth), true), "\n")
}

// Wrap breaks printable text between words.
func Wrap(text string, width int) (lines []string) {
	for paragraph := range strings.SplitSeq(text, "\n") {
		line, used := "", 0
		for word := range strings.FieldsSeq(paragraph) {
			if size := ansi.StringWidth(word); used > 0 && used+1+size <= width {
				line, used = line+" "+word, used+1+size
				continue
			}
			if used > 0 {
				lines = append(lines, line)
			}
			pieces := Fold(word, width)
			lines, line = append(lines, pieces[:len(pieces)-1]...), pieces[len(pieces)-1]
			used = ansi.StringWidth(line)
		}
		lines = append(lines, line)
	}
	return lines
}

// Hang puts first before the first line, and rest before each other one.
func Hang(first, rest string, lines []string) []string {
	hung := make([]string, len(lines))
	for i, line := range lines {
		hung[i], first = first+line, rest
	}
	return hung
}

// Pad fills text with spaces to width columns.
func Pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

// Style is SGR parameters. The colours are the terminal's own, so they suit its theme.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Italic Style = "3"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// With adds another style.
func (s Style) With(other Style) Style { return Style(strings.TrimPrefix(string(s+";"+other), ";")) }

// Page is what text is laid out for.
type Page struct {
	Width int
	Color bool
}

// Indented is the page that is left beside a margin.
func (p Page) Indented(columns int) Page { return Page{max(p.Width-columns, MinWidth), p.Color} }

// Paint styles a line, or leaves it alone on a page without colour.
func (p Page) Paint(style Style, line string) string {
	if !p.Color || style == Plain || line == "" {
		return line
	}
	return "\x1b[" + string(style) + "m" + line + "\x1b[m"
}

// PaintAll styles each line by itself.
func (p Page) PaintAll(style Style, lines []string) []string {
	painted := make([]string, len(lines))
	for i, line := range lines {
		painted[i] = p.Paint(style, line)
	}
	return painted
}

// Prose lays out any text as wrapped, printable lines.
func (p Page) Prose(style Style, text string) []string {
	return p.PaintAll(style, Wrap(Printable(text), p.Width))
}
