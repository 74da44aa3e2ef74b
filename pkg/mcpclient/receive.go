package mcpclient

import (
	"bytes"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/pause"
)

// gluedDelay is how long a reply that shares its line with other text is held.
// It may be only a log of the real one, which then comes first.
const gluedDelay = 250 * time.Millisecond

const strayText = "it prints text that is not MCP among its messages; the text goes to its log"

// source is where messages come from.
type source struct {
	parser
	// stream is the request whose response is being read; nil on a channel
	// that all requests share.
	stream *exchange
}

// receive handles one frame from the server. It never waits for the server or
// for a caller.
func (s *Session) receive(from *source, data []byte) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	m, ok := from.parse(data)
	switch {
	case !ok:
		s.salvage(from, &m, data)
	case m.method == "":
		s.settle(from, &m, data)
	case m.id == nil:
		s.notified(&m)
		s.relayLog(from.stream, &m)
	case s.isEcho(&m):
		s.log(data)
	default:
		s.serve(from, &m)
	}
}

func (s *Session) settle(from *source, m *message, data []byte) {
	id := requestID(m.id)
	if id == 0 && from.stream != nil && m.err != nil {
		id = from.stream.id
	}
	switch {
	case id == 0:
		s.log(data)
	case m.err != nil:
		s.flights.finish(id, reply{}, m.err)
	case m.result == nil:
		s.flights.finish(id, reply{}, errMalformed)
	default:
		s.flights.finish(id, reply{m.result, m.isError, m.needsInput}, nil)
	}
}

// isEcho recognises our own request in the output of a server that logs its input.
func (s *Session) isEcho(m *message) bool {
	x := s.flights.find(requestID(m.id))
	return x != nil && x.method == m.method && m.method != "ping"
}

// salvage makes what it can of a frame that is not one message, of which m is
// the start.
func (s *Session) salvage(from *source, m *message, data []byte) {
	var batch []jsontext.Value
	if jsontext.Value(data).Kind() == '[' && bytes.Contains(data, []byte(`"jsonrpc"`)) && decode(data, &batch) == nil && batch[0].Kind() == '{' {
		for _, one := range batch {
			if one.Kind() == '{' {
				s.receive(from, one)
			}
		}
		return
	}
	s.repaired(strayText)
	s.log(data)
	if m.size == 0 && m.isReply() && (m.versioned || string(m.result) == "{" && bytes.Contains(data, []byte(`"jsonrpc"`))) {
		id := requestID(m.id)
		if id == 0 {
			id = trailingID(data)
		}
		s.later(id, func() { s.flights.finish(id, reply{}, errMalformed) })
		return
	}
	for _, glued := range []message{*m, gluedReply(from, data[m.size:])} {
		if glued.isWholeReply() {
			s.later(requestID(glued.id), func() { s.settle(from, &glued, nil) })
		}
	}
}

// gluedReply finds a reply behind text that was printed without a line ending.
func gluedReply(from *source, data []byte) message {
	for _, start := range []string{`{"jsonrpc"`, `{"result"`, `{"id"`} {
		if i := bytes.Index(data, []byte(start)); i >= 0 {
			if m, _ := from.parse(data[i:]); m.isWholeReply() {
				return m
			}
		}
	}
	return message{}
}

// later ends a request with f, unless a proper reply comes soon.
func (s *Session) later(id int64, f func()) {
	x := s.flights.find(id)
	if x == nil || x.doubted.Swap(true) {
		return
	}
	s.spawn(func() {
		if pause.For(s.ctx, gluedDelay) == nil {
			f()
		}
	})
}

// oversized fails the request whose reply, beginning with head, is too large
// to read. skip discards the rest and returns the end.
func (s *Session) oversized(from *source, head []byte, skip func() ([]byte, error)) {
	m, _ := from.parse(head)
	if m.method != "" || m.params != nil || !m.versioned && !m.isReply() {
		s.log(head)
		return
	}
	id := requestID(m.id)
	if id == 0 {
		tail, _ := skip() // the next read meets the same error
		id = trailingID(tail)
	}
	if id != 0 {
		s.flights.finish(id, reply{}, ErrTooLarge)
		return
	}
	// It could be anyone's, and its caller must not wait for ever.
	for _, x := range s.flights.all() {
		if x.method != methodListen {
			s.flights.drop(x, ErrTooLarge)
		}
	}
}

func (s *Session) notified(m *message) {
	switch m.method {
	case "notifications/progress":
		var p struct {
			Token jsontext.Value `json:"progressToken"`
			Progress
		}
		if decode(m.params, &p) == nil {
			s.flights.report(requestID(p.Token), p.Progress)
		}
	case "notifications/message":
		params := asObject(m.params)
		data := text(params["data"])
		if data == "" {
			data = string(params["data"])
		}
		s.log(fmt.Appendf(nil, "%s: %s", text(params["level"]), data))
	case "notifications/tools/list_changed":
		s.changed(Tools)
	case "notifications/resources/list_changed":
		s.changed(Resources)
	case "notifications/prompts/list_changed":
		s.changed(Prompts)
	case "notifications/subscriptions/acknowledged":
		id := asObject(asObject(m.params)["_meta"])[metaPrefix+"subscriptionId"]
		if x := s.flights.find(requestID(id)); x != nil && x.opened != nil {
			x.opened()
		}
	}
}

// serve answers a request from the server.
func (s *Session) serve(from *source, m *message) {
	t := s.terms.Load()
	if from.stream != nil {
		t = from.stream.terms
	}
	switch m.method {
	case "ping":
		s.transport.tell(t, response(m.id, jsontext.Value("{}")))
	case methodRoots:
		s.transport.tell(t, response(m.id, s.roots()))
	case methodElicit:
		s.route(t, from.stream, ask{m.id, m.params})
	default:
		const unknown = `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"Method not found"}}`
		s.transport.tell(t, fmt.Appendf(nil, unknown, []byte(m.id), codeMethodNotFound))
	}
}

func response(id, result []byte) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
}

func (s *Session) roots() jsontext.Value {
	var roots []map[string]string
	for _, dir := range s.opts.Roots {
		uri := url.URL{Scheme: "file", Path: dir}
		roots = append(roots, map[string]string{"uri": uri.String(), "name": filepath.Base(dir)})
	}
	return encode(object{"roots": encode(roots)})
}
