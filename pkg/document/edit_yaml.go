package document

import (
	"strings"

	"go.yaml.in/yaml/v4"
)

// editYAML changes the text itself: writing the tree out again would lose blank
// lines and the alignment of comments. meant is the whole tree after a change
// at path. It returns the text unchanged if it cannot make the change.
func (d *Document) editYAML(path []string, meant *Node) string {
	l := d.layout()
	n, _ := loadYAML(d.Text) // it was read before
	if n == nil {
		return d.appended(strings.TrimPrefix(l.block(meant, ""), l.newline))
	}
	var key *yaml.Node
	for ; len(path) > 0 && n.Kind == yaml.MappingNode && !isFlow(n); path = path[1:] {
		nextKey, next := yamlMember(n, path[0])
		switch value := meant.Get(path[0]); {
		case next == nil && value == nil: // it comes from an anchor
			return d.Text
		case next == nil:
			return d.addYAML(n, nested(path[:1], value))
		case value == nil:
			return d.removeYAML(nextKey, next)
		default:
			key, n, meant = nextKey, next, value
		}
	}
	return d.replaceYAML(key, n, meant)
}

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

func yamlMember(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
}

// addYAML adds the one key of object to a block mapping.
func (d *Document) addYAML(mapping *yaml.Node, object *Node) string {
	depth := mapping.Content[0].Column - 1
	at := d.blockEnd(d.offset(mapping.Content[len(mapping.Content)-2]), depth)
	return d.splice(at, at, d.layout().block(object, strings.Repeat(" ", max(depth, 0))))
}

// removeYAML takes a key out of a block mapping, with all that is under it.
func (d *Document) removeYAML(key, value *yaml.Node) string {
	for len(value.Content) > 0 && !isFlow(value) {
		value = value.Content[len(value.Content)-1]
	}
	p := &patch{Document: d}
	p.cut(d.offset(key), d.locate(value).end, false)
	return p.text()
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

func (d *Document) replaceYAML(key, n *yaml.Node, value *Node) string {
	switch l := d.layout(); {
	case isFlow(n):
		return d.patched(d.locate(n), value)
	case key != nil && n.Kind == yaml.SequenceNode && value.Is(List):
		return d.editItems(key, n, value)
	case key == nil || n.Kind != yaml.ScalarNode:
		return d.Text
	case n.Value != "" || n.Style != 0:
		return d.patched(d.locate(n), value)
	case value.Is(Object) && len(value.Children) > 0:
		at := d.lineEnd(d.offset(n))
		return d.splice(at, at, l.block(value, strings.Repeat(" ", max(key.Column-1, 0))+l.step))
	default:
		return d.splice(d.offset(n), d.offset(n), " "+l.inline(value))
	}
}

// editItems changes a list that is written with a dash before each item.
func (d *Document) editItems(key, list *yaml.Node, value *Node) string {
	p, old := &patch{Document: d, layout: d.layout()}, d.locate(list)
	if len(value.Children) == 0 {
		at := d.locate(key).end
		at += strings.IndexByte(d.Text[at:], ':') + 1
		p.replace(at, at, " []")
	}
	indent, end := d.indentAt(old.start), d.lineEnd(old.Children[len(old.Children)-1].end)
	for _, s := range alignItems(old.Children, value.Children) {
		switch {
		case s.value == nil:
			p.cut(d.lineStart(s.old.start)+len(d.indentAt(s.old.start)), s.old.end, false)
		case s.old != nil:
			p.value(s.old, s.value)
		case s.before != nil:
			at := d.lineStart(s.before.start)
			p.replace(at, at, indent+"- "+p.layout.inline(s.value)+p.layout.newline)
		default:
			p.replace(end, end, p.layout.newline+indent+"- "+p.layout.inline(s.value))
		}
	}
	return p.text()
}
