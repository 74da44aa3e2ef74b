package mcpclient

import (
	"bytes"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/excerpt"
)

// message is a JSON-RPC message whose raw parts point into the bytes read.
type message struct {
	id, params, result jsontext.Value
	method             string
	err                *Error

	size       int  // of the object, if it is whole; other text may follow
	versioned  bool // it has the jsonrpc member, which a JSON log line lacks
	isError    bool
	needsInput bool
}

// parser takes messages apart in one pass. One goroutine may reuse it.
type parser struct {
	dec  jsontext.Decoder
	in   bytes.Buffer
	data []byte
}

// parse reports whether data is a message. If it is not, m holds the members
// that came before the fault, and a result that had begun is "{".
func (p *parser) parse(data []byte) (m message, ok bool) {
	p.data, p.in = data, *bytes.NewBuffer(data)
	p.dec.Reset(&p.in, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if p.members(func(name []byte) bool { return p.member(&m, name) }) {
		m.size = int(p.dec.InputOffset())
		ok = len(bytes.TrimSpace(data[m.size:])) == 0
	}
	// A large message must not outlive its call.
	p.data, p.in = nil, bytes.Buffer{}
	p.dec.Reset(&p.in)
	return m, ok && m.versioned
}

// members calls read with each name of an object, quoted and with no needless
// escape; read takes the value.
func (p *parser) members(read func(name []byte) bool) bool {
	if open, err := p.dec.ReadToken(); err != nil || open.Kind() != '{' {
		return false
	}
	for p.dec.PeekKind() == '"' {
		name, ok := p.value()
		if bytes.IndexByte(name, '\\') >= 0 {
			name = appendString(nil, text(name))
		}
		if !ok || !read(name) {
			return false
		}
	}
	_, err := p.dec.ReadToken()
	return err == nil
}

func (p *parser) value() (jsontext.Value, bool) {
	v, err := p.dec.ReadValue()
	end := int(p.dec.InputOffset())
	return p.data[end-len(v) : end : end], err == nil
}

func (p *parser) member(m *message, name []byte) bool {
	if string(name) == `"result"` {
		if m.isError, m.needsInput = false, false; p.dec.PeekKind() == '{' {
			return p.result(m)
		}
	}
	v, ok := p.value()
	switch string(name) {
	case `"jsonrpc"`:
		m.versioned = true
	case `"id"`:
		if m.id = v; v.Kind() == 'n' {
			m.id = nil
		}
	case `"method"`:
		m.method = text(v)
	case `"params"`:
		m.params = v
	case `"result"`:
		m.result = v
	case `"error"`:
		m.err = parseError(v)
	}
	return ok
}

func (p *parser) result(m *message) bool {
	start := int(p.dec.InputOffset())
	start += bytes.IndexByte(p.data[start:], '{')
	m.result = p.data[start : start+1]
	ok := p.members(func(name []byte) bool {
		v, ok := p.value()
		switch string(name) {
		case `"isError"`:
			m.isError = v.Kind() == 't'
		case `"resultType"`:
			m.needsInput = text(v) == "input_required"
		}
		return ok
	})
	if end := p.dec.InputOffset(); ok {
		m.result = validUTF8(p.data[start:end:end])
	}
	return ok
}

func validUTF8(b []byte) []byte {
	if utf8.Valid(b) {
		return b
	}
	return bytes.ToValidUTF8(b, []byte("\uFFFD"))
}

func parseError(v jsontext.Value) *Error {
	if v.Kind() == 'n' {
		return nil
	}
	e := new(Error)
	if decode(v, e) != nil || e.Message == "" {
		e.Message = excerpt.Of(v, 1000)
	}
	return e
}

// isReply reports whether a message, perhaps cut short, answers a request.
func (m *message) isReply() bool { return m.method == "" && (m.result != nil || m.err != nil) }

func (m *message) isWholeReply() bool { return m.size > 0 && m.versioned && m.isReply() }

// requestID reads one of our ids, which some servers turn into strings. It is
// zero for anything else.
func requestID(v jsontext.Value) int64 {
	id, _ := strconv.ParseInt(string(bytes.Trim(v, `"`)), 10, 64)
	return id
}

// trailingID finds the id in the end of a message that cannot be parsed whole.
// The TypeScript SDK puts it after the result.
func trailingID(tail []byte) int64 {
	const pattern = `[,{]\s*"id"\s*:\s*("?\d+"?)\s*(,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?}\s*$`
	found := regexp.MustCompile(pattern).FindSubmatch(tail[max(0, len(tail)-200):])
	if found == nil {
		return 0
	}
	return requestID(found[1])
}

// decode reads a server's JSON as leniently as other clients do.
func decode[T any](v jsontext.Value, into *T) error {
	return json.Unmarshal(v, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// object is a JSON object whose members stay raw.
type object map[string]jsontext.Value

// asObject is nil for anything but an object.
func asObject(v jsontext.Value) object {
	var o object
	if decode(v, &o) != nil {
		return nil
	}
	return o
}

// text is empty for anything but a string.
func text(v jsontext.Value) string {
	if v.Kind() != '"' {
		return ""
	}
	// Invalid UTF-8 is reported, but also replaced.
	unquoted, _ := jsontext.AppendUnquote(nil, v)
	return string(unquoted)
}

func appendString(b []byte, s string) []byte {
	b, _ = jsontext.AppendQuote(b, s) // as in text
	return b
}

// encode writes values that this package built, which cannot fail.
func encode[T any](v T) jsontext.Value {
	b, _ := json.Marshal(v, json.Deterministic(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	return b
}
