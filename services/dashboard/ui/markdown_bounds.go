package ui

import (
	"errors"
	"strings"
)

// Past any of these, text is shown as it was written.
const (
	maxMarkdown = 64 << 10
	// Parsing takes quadratic time in the quotes and lists that one line opens, and in its links.
	maxPerLine = 100
	// Each line is matched against every list that is open.
	maxLines = 4000
	// Each use of a link's reference repeats its address, so 64 KiB could make 500 MiB.
	maxHTML = 1 << 20
)

var errTooMuchHTML = errors.New("the Markdown makes too much HTML")

func isCostly(source string) bool {
	if len(source) > maxMarkdown || strings.Count(source, "\n") > maxLines {
		return true
	}
	for line := range strings.Lines(source) {
		if nesting(line) > maxPerLine || strings.Count(line, "](") > maxPerLine {
			return true
		}
	}
	return false
}

// nesting is at least the number of quotes and lists that line opens.
func nesting(line string) int {
	marks := strings.TrimSuffix(line, strings.TrimLeft(line, " \t>-*+.)0123456789"))
	depth := strings.Count(marks, ">")
	for mark := range strings.FieldsSeq(marks) {
		if strings.ContainsAny(mark[len(mark)-1:], "-*+.)") {
			depth++
		}
	}
	return depth
}

// boundedHTML refuses to grow past maxHTML.
type boundedHTML struct{ text []byte }

func (b *boundedHTML) Write(p []byte) (int, error) {
	if len(b.text)+len(p) > maxHTML {
		return 0, errTooMuchHTML
	}
	b.text = append(b.text, p...)
	return len(p), nil
}
