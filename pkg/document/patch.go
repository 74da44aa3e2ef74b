package document

import "strings"

// patch rewrites a bracketed value, of JSON or of YAML's flow style, from front
// to back. It touches only what differs, so the comments between entries stay.
type patch struct {
	*Document
	layout layout
	out    strings.Builder
	// done is how much of the text out has dealt with.
	done int
}

// patched returns the text with old, which knows its place in it, made into value.
func (d *Document) patched(old, value *Node) string {
	p := &patch{Document: d, layout: d.layout()}
	p.value(old, value)
	return p.text()
}

func (p *patch) replace(from, to int, text string) {
	p.out.WriteString(p.Text[p.done:max(from, p.done)] + text)
	p.done = max(to, p.done)
}

func (p *patch) text() string { return p.out.String() + p.Text[p.done:] }

func (p *patch) value(old, value *Node) {
	switch {
	case old.Equal(value):
	case old.Kind != value.Kind || !old.Is(List) && !old.Is(Object):
		p.replace(old.start, old.end, p.layout.braced(value, p.indentAt(old.keyStart)))
	case len(old.Children) == 0:
		p.fill(old, value)
	default:
		p.entries(old, align(old, value))
	}
}

// fill gives an empty list or object its first entries, after any comment in it.
func (p *patch) fill(old, value *Node) {
	at := len(strings.TrimRight(p.Text[:old.end-1], " \t\r\n"))
	write := p.layout.braced
	if at > old.start+1 {
		write = p.layout.spread
	}
	p.replace(at, old.end, write(value, p.indentAt(old.keyStart))[1:])
}

func (p *patch) entries(old *Node, slots []slot) {
	last, trailing := lastKept(slots), old.Children[len(old.Children)-1].comma > 0
	for i, s := range slots {
		comma := ""
		if i < last || trailing { // other programs refuse a trailing comma that was not there
			comma = ","
		}
		switch {
		case s.value == nil:
			p.cut(s.old.keyStart, max(s.old.end, s.old.comma), i > last)
		case s.old == nil:
			p.add(old, s, comma)
		default:
			p.value(s.old, s.value)
			p.endWith(s.old, comma)
		}
	}
}

func (p *patch) endWith(entry *Node, comma string) {
	if entry.comma == 0 {
		p.replace(entry.end, entry.end, comma)
	} else if comma == "" {
		p.replace(entry.comma-1, entry.comma, "")
	}
}

// cut removes an entry with the space beside it, or its lines if it has them to itself.
func (p *patch) cut(from, to int, last bool) {
	switch {
	case p.startsLine(from) && strings.TrimSpace(p.Text[to:p.lineEnd(to)]) == "":
		from, to = p.lineStart(from), p.nextLine(to)
	case last && !p.startsLine(from):
		from = len(strings.TrimRight(p.Text[:from], " \t"))
	default:
		to += len(indentOf(p.Text[to:]))
	}
	p.replace(from, to, "")
}

// add writes a new entry: on a line of its own, if what follows it starts one.
func (p *patch) add(in *Node, s slot, comma string) {
	last, key, next := in.Children[len(in.Children)-1], p.layout.keyIn(in, s.value), in.end-1
	if s.before != nil {
		last, next = s.before, s.before.keyStart
	}
	switch {
	case p.startsLine(next) && p.lineStart(next) >= p.done:
		at, indent := p.lineStart(next), p.indentAt(next)+p.layout.step
		if p.startsLine(last.keyStart) {
			indent = p.indentAt(last.keyStart)
		}
		p.replace(at, at, indent+key+p.layout.braced(s.value, indent)+comma+p.layout.newline)
	case s.before != nil:
		p.replace(next, next, key+p.layout.inline(s.value)+comma+" ")
	default:
		at := max(last.end, last.comma)
		p.replace(at, at, " "+key+p.layout.inline(s.value)+comma)
	}
}
