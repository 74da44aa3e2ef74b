package document

import "strings"

func (d *Document) setJSON(path []string, value *Node) string {
	n, l := d.Root, d.layout()
	for len(path) > 0 && n.Get(path[0]) != nil {
		n, path = n.Get(path[0]), path[1:]
	}
	switch value = nested(path, value); {
	case n.start == n.end:
		return d.appended(l.braced(value, ""))
	case len(path) == 0 || !n.Is(Object):
		return d.splice(n.start, n.end, l.braced(value, d.indentAt(n.keyStart)))
	case len(n.Children) == 0:
		return d.addFirst(n, value.Children[0])
	default:
		return d.addLast(n, value.Children[0])
	}
}

func (d *Document) addFirst(object, member *Node) string {
	l, outer := d.layout(), d.indentAt(object.keyStart)
	text := l.braced(nested([]string{member.Key}, member), outer)
	return d.splice(d.contentEnd(object), object.end, text[len("{"):])
}

func (d *Document) addLast(object, member *Node) string {
	l, last := d.layout(), object.Children[len(object.Children)-1]
	at, text := max(last.end, last.comma), " "+l.key(member.Key)+l.inline(member)
	if d.startsLine(object.end - 1) {
		indent := d.indentAt(object.end-1) + l.step
		if d.startsLine(last.keyStart) {
			indent = d.indentAt(last.keyStart)
		}
		at, text = d.contentEnd(object), l.newline+indent+l.key(member.Key)+l.braced(member, indent)
	}
	if last.comma > 0 {
		return d.splice(at, at, text+",")
	}
	return d.splice(last.end, at, ","+d.Text[last.end:at]+text)
}

// contentEnd is where the last value or comment in an object ends.
func (d *Document) contentEnd(object *Node) int {
	return len(strings.TrimRight(d.Text[:object.end-1], " \t\r\n"))
}

func (d *Document) removeJSON(path []string) string {
	object, key := d.Root.Get(path[:len(path)-1]...), path[len(path)-1]
	i := object.index(key)
	n := object.Children[i]
	from, to := n.keyStart, max(n.end, n.comma)
	if rest := strings.TrimSpace(d.Text[to:d.lineEnd(to)]); d.startsLine(from) && rest == "" {
		from, to = d.lineStart(from), d.nextLine(to)
	} else {
		to += len(indentOf(d.Text[to:]))
	}
	text := d.splice(from, to, "")
	if i > 0 && n.comma == 0 { // other programs refuse a trailing comma
		comma := object.Children[i-1].comma
		text = text[:comma-1] + text[comma:]
	}
	return text
}
