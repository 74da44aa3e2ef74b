package files

import (
	"errors"
	"fmt"
	"strings"
)

// replaced is how many places changed, and the line of the first.
type replaced struct{ count, line int }

func unixEnds(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// replace matches as though every line ended in \n, which is how read_file
// shows them. A new line ends like the one that it is put into.
func replace(text, from, to string, all bool) ([]byte, replaced, error) {
	plain := unixEnds(text)
	done, err := locate(plain, from, all)
	if err != nil {
		return nil, done, err
	}
	if len(text)+done.count*(len(to)-len(from)) > maxEdited {
		return nil, done, fmt.Errorf("it would grow past %d MiB", maxEdited>>20)
	}
	head, tail := shared(from, to)
	fresh := to[head : len(to)-tail]
	edited, c := make([]byte, 0, len(text)+len(to)), cursor{text: text}
	for range done.count {
		at := strings.Index(plain, from)
		edited = append(edited, c.take(at+head)...)
		edited = append(edited, strings.ReplaceAll(fresh, "\n", c.lineEnd())...)
		c.take(len(from) - head - tail)
		edited, plain = append(edited, c.take(tail)...), plain[at+len(from):]
	}
	return append(edited, text[c.at:]...), done, nil
}

func locate(text, from string, all bool) (replaced, error) {
	first := strings.Index(text, from)
	if first < 0 {
		return replaced{}, notFound(text, from)
	}
	done := replaced{count: strings.Count(text, from), line: lineAt(text, first)}
	// Matches that overlap count as two.
	if next := strings.Index(text[first+1:], from); next >= 0 && !all {
		return done, fmt.Errorf("old_string matches %d places, first on lines %d and %d; add text from around the one you mean, or set replace_all",
			max(done.count, 2), done.line, lineAt(text, first+1+next))
	}
	return done, nil
}

func notFound(text, from string) error {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	if words := squeeze(from); words != "" && len(text) < 1<<20 && strings.Contains(squeeze(text), words) {
		return errors.New("old_string was not found, but text that differs only in white space was; read it again, and copy its tabs and spaces")
	}
	return errors.New("old_string was not found; read the file again, and copy the text without the line numbers")
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// shared counts the bytes that two texts begin and end with alike. Those stay as they are in the file.
func shared(a, b string) (head, tail int) {
	most := min(len(a), len(b))
	for head < most && a[head] == b[head] {
		head++
	}
	for head+tail < most && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

// cursor moves through a text in which \r\n counts as one byte.
type cursor struct {
	text string
	at   int
	// newline is the end of the line that was last asked about, which was at or before until.
	newline string
	until   int
}

func (c *cursor) take(n int) string {
	from := c.at
	for ; n > 0; n-- {
		if strings.HasPrefix(c.text[c.at:], "\r\n") {
			c.at++
		}
		c.at++
	}
	return c.text[from:c.at]
}

// lineEnd is the current line's, or for an unfinished line the one's before.
func (c *cursor) lineEnd() string {
	if c.newline != "" && c.at <= c.until {
		return c.newline
	}
	end := c.at + strings.IndexByte(c.text[c.at:], '\n')
	if c.until = end; end < c.at {
		end, c.until = strings.LastIndexByte(c.text, '\n'), len(c.text)
	}
	if c.newline = "\n"; end > 0 && c.text[end-1] == '\r' {
		c.newline = "\r\n"
	}
	return c.newline
}
