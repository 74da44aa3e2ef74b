package document

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

var json5Number = regexp.MustCompile(`^[+-]?(Infinity|NaN|0[xX][[:xdigit:]]+|((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?)$`)

func (p *json5Parser) literal() (Kind, string) {
	word := p.take(func(r rune) bool { return inIdentifier(r) || strings.ContainsRune("+-.", r) })
	switch {
	case word == "null":
		return Null, ""
	case word == "true" || word == "false":
		return Bool, word
	case json5Number.MatchString(word):
		return Number, word
	case word == "":
		p.unexpected("a value")
	default:
		p.fail(p.currentLine(), "this value is not a number, true, false or null; text needs quotes")
	}
	return Null, ""
}

func startsIdentifier(r rune) bool {
	return r == '$' || r == '_' || unicode.In(r, unicode.L, unicode.Nl)
}

func inIdentifier(r rune) bool {
	return startsIdentifier(r) || r == '\u200C' || r == '\u200D' || unicode.In(r, unicode.Mn, unicode.Mc, unicode.Nd, unicode.Pc)
}

func (p *json5Parser) key() string {
	switch r := p.peek(); {
	case r == '"' || r == '\'':
		return p.quoted()
	case !startsIdentifier(r) && r != '\\':
		p.unexpected("a key")
	}
	var key strings.Builder
	for key.WriteString(p.take(inIdentifier)); p.err == nil && p.accept(`\u`); key.WriteString(p.take(inIdentifier)) {
		key.WriteRune(p.hex(4))
	}
	return key.String()
}

func (p *json5Parser) accept(prefix string) bool {
	found := strings.HasPrefix(p.text[p.pos:], prefix)
	if found {
		p.pos += len(prefix)
	}
	return found
}

func (p *json5Parser) quoted() string {
	var text strings.Builder
	for line, quote := p.currentLine(), p.next(); ; {
		switch r := p.next(); r {
		case quote:
			return text.String()
		case endOfText, '\n', '\r':
			p.fail(line, `this text has no closing %c on its line; write a line break as \n`, quote)
			return ""
		case '\\':
			text.WriteString(p.escape())
		default:
			text.WriteRune(r)
		}
	}
}

func (p *json5Parser) escape() string {
	r := p.next()
	switch i := strings.IndexRune("bfnrtv", r); {
	case i >= 0:
		return "\b\f\n\r\t\v"[i : i+1]
	case r == 'x':
		return string(p.hex(2))
	case r == 'u':
		if r = p.hex(4); utf16.IsSurrogate(r) && p.accept(`\u`) {
			r = utf16.DecodeRune(r, p.hex(4))
		}
	case r == '\r':
		p.accept("\n")
		return ""
	case isLineBreak(r):
		return ""
	case r == '0' && !unicode.IsDigit(p.peek()):
		return "\x00"
	case '0' <= r && r <= '9', p.syntax == JSONC && !strings.ContainsRune(`"'\/`, r):
		p.badEscape()
	}
	return string(r)
}

func (p *json5Parser) hex(digits int) rune {
	end := min(p.pos+digits, len(p.text))
	code, err := strconv.ParseUint(p.text[p.pos:end], 16, 16)
	if err != nil || end-p.pos < digits {
		p.badEscape()
		return 0
	}
	p.pos = end
	return rune(code)
}

func (p *json5Parser) badEscape() {
	p.fail(p.currentLine(), `this text has an unknown escape; write a backslash as \\`)
}
