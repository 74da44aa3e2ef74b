package document

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

var (
	quotedScalar = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
	blank        = regexp.MustCompile(`^(?:\s|#[^\r\n]*)*`)
)

// locate returns a YAML value as a Node that knows its place in the text. The
// library reports only where a value starts. An end that is misjudged, as behind
// an anchor or a tag, fails the edit's check.
func (d *Document) locate(y *yaml.Node) *Node {
	n := &Node{start: d.offset(y)}
	n.keyStart, n.end = n.start, n.start
	switch y.Kind {
	case yaml.MappingNode:
		n.Kind = Object
		for i := 0; i+1 < len(y.Content); i += 2 {
			member := d.locate(y.Content[i+1])
			member.Key, member.keyStart = y.Content[i].Value, d.offset(y.Content[i])
			n.Children = append(n.Children, member)
		}
	case yaml.SequenceNode:
		n.Kind = List
		for _, item := range y.Content {
			n.Children = append(n.Children, d.locate(item))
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

// offset finds a node, whose column counts characters.
func (d *Document) offset(n *yaml.Node) int {
	at := 0
	for range n.Line - 1 {
		at = d.nextLine(at)
	}
	line := []rune(d.Text[at:d.lineEnd(at)])
	return at + len(string(line[:min(max(n.Column-1, 0), len(line))]))
}
