package document

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// json5Parser follows https://spec.json5.org. After its first error it sees
// only the end of the text, so that every loop stops.
type json5Parser struct {
	text   string
	syntax Syntax
	pos    int
	err    error
	// line is the line at counted, which never passes pos.
	line, counted int
}

const endOfText = -1

func parseJSON5(text string, syntax Syntax) (*Node, error) {
	p := &json5Parser{text: text, syntax: syntax, line: 1}
	if p.skip(); p.peek() == endOfText {
		return &Node{Line: 1, start: p.pos, end: p.pos}, p.err
	}
	root := p.value(0)
	if p.skip(); p.peek() != endOfText {
		p.unexpected("the end of the file")
	}
	return root, p.err
}

func (p *json5Parser) value(depth int) *Node {
	n := &Node{Line: p.currentLine(), start: p.pos, keyStart: p.pos}
	switch r := p.peek(); {
	case depth > maxDepth:
		p.fail(n.Line, "values are nested more than %d deep", maxDepth)
	case r == '{':
		n.Kind, n.Children = Object, p.children('}', func() *Node { return p.member(depth + 1) })
	case r == '[':
		n.Kind, n.Children = List, p.children(']', func() *Node { return p.value(depth + 1) })
	case r == '"' || r == '\'':
		n.Kind, n.Text = String, p.quoted()
	default:
		n.Kind, n.Text = p.literal()
	}
	n.end = p.pos
	return n
}

func (p *json5Parser) children(closer rune, child func() *Node) (children []*Node) {
	opened, opener := p.currentLine(), p.next()
	for p.skip(); p.peek() != closer; p.skip() {
		if p.peek() == endOfText {
			p.fail(opened, "this %c is never closed with %c", opener, closer)
			return nil
		}
		n := child()
		children = append(children, n)
		ended := p.currentLine()
		switch p.skip(); p.peek() {
		case ',':
			p.next()
			n.comma = p.pos
		case closer, endOfText:
		default:
			p.fail(ended, "expected a comma or %c after this value", closer)
		}
	}
	p.next()
	return children
}

func (p *json5Parser) member(depth int) *Node {
	line, start := p.currentLine(), p.pos
	key := p.key()
	if p.skip(); p.peek() != ':' {
		p.fail(line, "expected a colon after the key; a key with spaces or signs needs quotes")
	}
	p.next()
	p.skip()
	n := p.value(depth)
	n.Key, n.Line, n.keyStart = key, line, start
	return n
}

// skip passes white space and comments.
func (p *json5Parser) skip() {
	for p.err == nil {
		switch rest, r := p.text[p.pos:], p.peek(); {
		case unicode.IsSpace(r) || r == '\uFEFF':
			p.next()
		case strings.HasPrefix(rest, "//"):
			p.take(func(r rune) bool { return !isLineBreak(r) })
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				p.fail(p.currentLine(), "this comment is never closed with */")
				return
			}
			p.pos += len(comment) + len("/**/")
		default:
			return
		}
	}
}

func isLineBreak(r rune) bool { return r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029' }

func (p *json5Parser) peek() rune {
	if p.err != nil || p.pos == len(p.text) {
		return endOfText
	}
	r, _ := utf8.DecodeRuneInString(p.text[p.pos:])
	return r
}

func (p *json5Parser) next() rune {
	r := p.peek()
	if r != endOfText {
		p.pos += utf8.RuneLen(r)
	}
	return r
}

func (p *json5Parser) take(wanted func(rune) bool) string {
	start := p.pos
	for r := p.peek(); r != endOfText && wanted(r); r = p.peek() {
		p.next()
	}
	return p.text[start:p.pos]
}

func (p *json5Parser) currentLine() int {
	p.line += lineBreaks(p.text[p.counted:p.pos])
	p.counted = p.pos
	return p.line
}

func (p *json5Parser) fail(line int, format string, args ...any) {
	if p.err == nil {
		p.err = &SyntaxError{line, fmt.Sprintf(format, args...)}
	}
}

func (p *json5Parser) unexpected(wanted string) {
	switch r := p.peek(); {
	case r == endOfText:
		p.fail(p.currentLine(), "expected %s, but the file ends", wanted)
	case r == '#':
		p.fail(p.currentLine(), "a comment starts with //, not #")
	case r == '`':
		p.fail(p.currentLine(), "remove this Markdown fence; text goes in straight quotes")
	case unicode.In(r, unicode.Pi, unicode.Pf):
		p.fail(p.currentLine(), `%c is a typographic quote; use a straight one (")`, r)
	default:
		p.fail(p.currentLine(), "expected %s, not %q", wanted, r)
	}
}
