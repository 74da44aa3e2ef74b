package document

import (
	"errors"
	"strings"
)

// ErrLayout refuses an edit that would change more than its one value, as one
// through a YAML anchor would.
var ErrLayout = errors.New("the way that it is written keeps this change from being made safely")

// Set returns the document with value at path, and the keys that lead there. Of
// a list or an object, it rewrites only the entries that differ.
func (d *Document) Set(path []string, value *Node) (*Document, error) {
	if d.Root.Get(path...).Equal(value) {
		return d, nil
	}
	switch meant := d.Root.with(path, value); {
	case meant == nil:
		return nil, ErrLayout
	case d.syntax == YAML:
		return d.checkedYAML(path, meant)
	case d.Root.start == d.Root.end:
		return d.checked(d.appended(d.layout().braced(meant, "")), meant)
	default:
		return d.checked(d.patched(d.Root, meant), meant)
	}
}

// Remove returns the document without the key at path.
func (d *Document) Remove(path []string) (*Document, error) { return d.Set(path, nil) }

// checkedYAML allows for a block that loses its last key, and then reads as null.
func (d *Document) checkedYAML(path []string, meant *Node) (*Document, error) {
	text, parent := d.editYAML(path, meant), path[:max(len(path)-1, 0)]
	edited, err := d.checked(text, meant)
	if err != nil && len(path) > 0 && len(meant.Get(parent...).Items()) == 0 {
		return d.checked(text, meant.with(parent, &Node{}))
	}
	return edited, err
}

// checked reads an edited text again, and accepts it only if it says what was meant.
func (d *Document) checked(text string, meant *Node) (*Document, error) {
	edited, err := Parse(d.syntax, []byte(text))
	if err != nil || !edited.Root.Equal(meant) {
		return nil, ErrLayout
	}
	return edited, nil
}

func (d *Document) layout() layout {
	l := layout{syntax: d.syntax, step: "  ", newline: "\n"}
	if strings.Contains(d.Text, "\r\n") {
		l.newline = "\r\n"
	}
	if d.syntax != YAML && len(d.Root.Children) > 0 && d.startsLine(d.Root.Children[0].keyStart) {
		l.step = d.indentAt(d.Root.Children[0].keyStart)
	}
	return l
}

func (d *Document) splice(from, to int, text string) string {
	return d.Text[:from] + text + d.Text[to:]
}

// appended adds lines to the end of the text.
func (d *Document) appended(lines string) string {
	newline := d.layout().newline
	if d.lineStart(len(d.Text)) < len(d.Text) {
		lines = newline + lines
	}
	return d.Text + lines + newline
}

func (d *Document) lineStart(at int) int { return strings.LastIndexAny(d.Text[:at], "\r\n") + 1 }

func (d *Document) lineEnd(at int) int {
	if i := strings.IndexAny(d.Text[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(d.Text)
}

// nextLine is where the line after the one that holds at starts.
func (d *Document) nextLine(at int) int {
	end := d.lineEnd(at)
	if strings.HasPrefix(d.Text[end:], "\r\n") {
		return end + 2
	}
	return min(end+1, len(d.Text))
}

func (d *Document) indentAt(at int) string { return indentOf(d.Text[d.lineStart(at):]) }

func (d *Document) startsLine(at int) bool { return d.lineStart(at)+len(d.indentAt(at)) == at }
