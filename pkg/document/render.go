package document

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var bareKey = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// JSON writes a value on one line. Numbers stay as they were written.
func (n *Node) JSON() []byte { return []byte(layout{syntax: JSONC}.inline(n)) }

// layout is how a document is written, for what an edit adds to it.
type layout struct {
	syntax Syntax
	// step is one level of indentation.
	step, newline string
}

func (l layout) quote(text string) string {
	if l.syntax == YAML {
		return strconv.Quote(text) // YAML has all of Go's escapes
	}
	quoted, _ := jsontext.AppendQuote(nil, text) // bad UTF-8 is replaced, which fails the edit's check
	return string(quoted)
}

func (l layout) key(key string) string {
	if l.syntax != JSONC && bareKey.MatchString(key) {
		return key + ": "
	}
	return l.quote(key) + ": "
}

func (l layout) inline(n *Node) string {
	parts := make([]string, len(n.Children))
	for i, child := range n.Children {
		parts[i] = l.keyIn(n, child) + l.inline(child)
	}
	switch {
	case n.Is(Null):
		return "null"
	case n.Is(String):
		return l.quote(n.Text)
	case n.Is(List):
		return "[" + strings.Join(parts, ", ") + "]"
	case n.Is(Object) && len(parts) > 0:
		return "{ " + strings.Join(parts, ", ") + " }"
	case n.Is(Object):
		return "{}"
	default:
		return n.Text
	}
}

// keyIn is what stands before an entry of a list or an object.
func (l layout) keyIn(parent, entry *Node) string {
	if parent.Is(Object) {
		return l.key(entry.Key)
	}
	return ""
}

// braced writes a value that starts on a line with the indent. In JSON, an
// object or a list of them gets a line for each entry.
func (l layout) braced(n *Node, indent string) string {
	if l.syntax == YAML || len(n.Children) == 0 || n.Is(List) && !n.Children[0].Is(Object) {
		return l.inline(n)
	}
	return l.spread(n, indent)
}

// spread writes a list or an object, an entry a line.
func (l layout) spread(n *Node, indent string) string {
	var lines []string
	for _, child := range n.Children {
		lines = append(lines, l.newline+indent+l.step+l.keyIn(n, child)+l.braced(child, indent+l.step))
	}
	if l.syntax == JSON5 {
		lines = append(lines, "")
	}
	entries := strings.Join(lines, ",") + l.newline + indent
	if n.Is(List) {
		return "[" + entries + "]"
	}
	return "{" + entries + "}"
}

// block writes an Object's keys as lines of YAML, each after a line break.
func (l layout) block(n *Node, indent string) (lines string) {
	for _, child := range n.Children {
		lines += l.newline + indent + l.key(child.Key)
		if child.Is(Object) && len(child.Children) > 0 {
			lines = strings.TrimSuffix(lines, " ") + l.block(child, indent+l.step)
		} else {
			lines += l.inline(child)
		}
	}
	return lines
}
