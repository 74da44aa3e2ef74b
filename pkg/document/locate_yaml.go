package document

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

var (
	quotedScalar = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
	blank        = regexp.MustCompile(`^(?:\s|#[^\r\n]*)*`)
)

// locate returns a YAML value as a Node that knows its place in the text. The
// library reports only where a value starts. An end that is misjudged, as behind
// an anchor or a tag, fails the edit's check.
func (d *Document) locate(y *yaml.Node) *Node { return d.locateFrom(&cursor{line: 1, column: 1}, y) }

// offset finds where a node starts.
func (d *Document) offset(y *yaml.Node) int { return d.advance(&cursor{line: 1, column: 1}, y) }

func (d *Document) locateFrom(c *cursor, y *yaml.Node) *Node {
	n := &Node{start: d.advance(c, y)}
	n.keyStart, n.end = n.start, n.start
	switch y.Kind {
	case yaml.MappingNode:
		n.Kind = Object
		for i := 0; i+1 < len(y.Content); i += 2 {
			keyStart := d.advance(c, y.Content[i])
			member := d.locateFrom(c, y.Content[i+1])
			member.Key, member.keyStart = y.Content[i].Value, keyStart
			n.Children = append(n.Children, member)
		}
	case yaml.SequenceNode:
		n.Kind = List
		for _, item := range y.Content {
			n.Children = append(n.Children, d.locateFrom(c, item))
		}
	default:
		read := new(yamlConverter).convert(y, 0)
		n.Kind, n.Text, n.end = read.Kind, read.Text, n.start+len(d.written(y, n.start))
	}
	if isFlow(y) {
		d.closeFlow(n)
	}
	return n
}

// written is a scalar as the text has it, or "" if it is folded over lines.
func (d *Document) written(y *yaml.Node, at int) string {
	if y.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		return quotedScalar.FindString(d.Text[at:])
	}
	if strings.HasPrefix(d.Text[at:], y.Value) {
		return y.Value
	}
	return ""
}

// closeFlow finds the commas and the closing bracket of a value in flow style.
func (d *Document) closeFlow(n *Node) {
	skip := func(at int) int { return at + len(blank.FindString(d.Text[at:])) }
	at := min(n.start+1, len(d.Text))
	for _, child := range n.Children {
		if at = skip(child.end); strings.HasPrefix(d.Text[at:], ",") {
			at++
			child.comma = at
		}
	}
	n.end = min(skip(at)+1, len(d.Text))
}

// cursor is a place in the text, whose column counts characters.
type cursor struct{ line, column, at int }

// advance moves a cursor on to a node, so that a long list is walked once.
func (d *Document) advance(c *cursor, y *yaml.Node) int {
	for ; c.line < y.Line; c.line++ {
		c.at, c.column = d.nextLine(c.at), 1
	}
	for ; c.column < y.Column; c.column++ {
		r, size := utf8.DecodeRuneInString(d.Text[c.at:])
		if r == '\r' || r == '\n' {
			break
		}
		c.at += size
	}
	return c.at
}
