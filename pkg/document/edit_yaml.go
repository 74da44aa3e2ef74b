package document

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

var quotedScalar = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)

// setYAML changes the text itself: writing the tree out again would lose blank
// lines and the alignment of comments. It returns the text unchanged if it cannot.
func (d *Document) setYAML(path []string, value *Node) string {
	l := d.layout()
	n, _ := loadYAML(d.Text) // it was read before
	if n == nil {
		return d.appended(strings.TrimPrefix(l.block(nested(path, value), ""), l.newline))
	}
	var key *yaml.Node
	flow := false
	for len(path) > 0 && n.Kind == yaml.MappingNode {
		flow = flow || n.Style&yaml.FlowStyle != 0
		nextKey, next := yamlMember(n, path[0])
		if next == nil {
			return d.addYAML(n, nested(path, value), flow)
		}
		key, n, path = nextKey, next, path[1:]
	}
	if n.Kind != yaml.ScalarNode || key == nil {
		return d.Text
	}
	return d.replaceYAML(key, n, nested(path, value), flow)
}

func yamlMember(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
}

// addYAML adds the one key of object to a mapping.
func (d *Document) addYAML(mapping *yaml.Node, object *Node, flow bool) string {
	l := d.layout()
	if !flow {
		depth := mapping.Content[0].Column - 1
		at := d.blockEnd(d.offset(mapping.Content[len(mapping.Content)-2]), depth)
		return d.splice(at, at, l.block(object, strings.Repeat(" ", depth)))
	}
	member := l.key(object.Children[0].Key) + l.inline(object.Children[0])
	if len(mapping.Content) > 0 {
		at := d.offset(mapping.Content[0])
		return d.splice(at, at, member+", ")
	}
	at := min(d.offset(mapping)+len("{"), len(d.Text))
	return d.splice(at, at, " "+member+" ")
}

// blockEnd is where the last line ends that belongs to the key at an offset.
func (d *Document) blockEnd(at, depth int) int {
	end := d.lineEnd(at)
	for at = d.nextLine(at); at < len(d.Text); at = d.nextLine(at) {
		indent := len(d.indentAt(at))
		switch line := d.Text[at+indent : d.lineEnd(at)]; {
		case line == "", line[0] == '#' && indent <= depth:
		case indent > depth, indent == depth && !strings.HasPrefix(line, "---") && !strings.HasPrefix(line, "..."):
			end = d.lineEnd(at)
		default:
			return end
		}
	}
	return end
}

func (d *Document) replaceYAML(key, old *yaml.Node, value *Node, flow bool) string {
	l, from := d.layout(), d.offset(old)
	written := old.Value
	if old.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		written = quotedScalar.FindString(d.Text[from:])
	}
	switch {
	case !strings.HasPrefix(d.Text[from:], written):
		return d.Text
	case written != "":
		return d.splice(from, from+len(written), l.inline(value))
	case value.Is(Object) && !flow:
		at := d.lineEnd(from)
		return d.splice(at, at, l.block(value, strings.Repeat(" ", key.Column-1)+l.step))
	default:
		return d.splice(from, from, " "+l.inline(value))
	}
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
