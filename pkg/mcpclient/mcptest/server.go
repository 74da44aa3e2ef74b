// Package mcptest is an MCP server for tests that misbehaves as it is told.
// What it says is raw text, so it can be anything. For a server that behaves,
// use the SDK's.
package mcptest

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/mcpstdio"
)

// Handshake is the result of initialize, unless a handler gives another.
const Handshake = `{"protocolVersion":"2025-06-18","serverInfo":{"name":"fake","version":"1"},"capabilities":{"tools":{},"resources":{},"prompts":{}}}`

// Server maps methods to handlers, each of which runs on its own goroutine.
// It answers initialize and ping by itself, and other requests with "method
// not found".
type Server map[string]func(*Request)

// Request is a request or notification from the client.
type Request struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	peer   *peer
}

type peer struct {
	out     io.WriteCloser
	framing func() mcpstdio.Framing
	gone    chan struct{}
	asked   sync.Map // id → chan string

	mu     sync.Mutex
	lastID int
}

// Serve speaks on a pair of streams until in ends, then closes out. It answers
// in the framing that it reads.
func (s Server) Serve(in io.Reader, out io.WriteCloser) {
	reader := mcpstdio.NewReader(in, mcpstdio.MaxMessage)
	p := &peer{out: out, framing: reader.Framing, gone: make(chan struct{})}
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer out.Close()
	defer close(p.gone)
	for {
		frame, err := reader.Read()
		if err != nil {
			return
		}
		r := &Request{peer: p}
		if json.Unmarshal(frame, r) != nil {
			continue
		}
		if waiting, ok := p.asked.LoadAndDelete(string(r.ID)); ok && r.Method == "" {
			waiting.(chan string) <- string(frame)
		} else if r.Method != "" {
			handlers.Go(func() { s.handle(r) })
		}
	}
}

func (s Server) handle(r *Request) {
	switch handler := s[r.Method]; {
	case handler != nil:
		handler(r)
	case r.Method == "initialize":
		r.Reply(Handshake)
	case r.Method == "ping":
		r.Reply("{}")
	case r.ID != nil:
		r.Fail(-32601, "Method not found")
	}
}

// Ignore is the handler that never answers.
func Ignore(*Request) {}

// Replying is the handler that always gives one result.
func Replying(result string) func(*Request) { return func(r *Request) { r.Reply(result) } }

// Param returns a member of the params: a string's text, or else its JSON.
func (r *Request) Param(name string) string {
	var params map[string]jsontext.Value
	var text string
	if json.Unmarshal(r.Params, &params) == nil {
		_ = json.Unmarshal(params[name], &text)
	}
	return cmp.Or(text, string(params[name]))
}

// Reply answers with a result.
func (r *Request) Reply(result string) {
	r.Send(`{"jsonrpc":"2.0","id":` + string(r.ID) + `,"result":` + result + `}`)
}

// Fail answers with an error.
func (r *Request) Fail(code int, message string) {
	r.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, r.ID, code, message))
}

// Notify sends a notification.
func (r *Request) Notify(method, params string) {
	r.Send(fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params))
}

// Ask sends a request and returns the client's whole response, or nothing if
// the client leaves.
func (r *Request) Ask(method, params string) string {
	r.peer.mu.Lock()
	r.peer.lastID++
	id := strconv.Quote("ask" + strconv.Itoa(r.peer.lastID))
	r.peer.mu.Unlock()
	response := make(chan string, 1)
	r.peer.asked.Store(id, response)
	r.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params))
	select {
	case text := <-response:
		return text
	case <-r.peer.gone:
		return ""
	}
}

// Send frames any text as a message.
func (r *Request) Send(text string) {
	if r.peer.framing() == mcpstdio.ContentLength {
		r.Print("Content-Length: " + strconv.Itoa(len(text)) + "\r\n\r\n" + text)
	} else {
		r.Print(text + "\n")
	}
}

// Print writes any text as it is.
func (r *Request) Print(text string) {
	r.peer.mu.Lock()
	defer r.peer.mu.Unlock()
	_, _ = io.WriteString(r.peer.out, text) // the client may have left
}

// Exit closes the server's output, as its death would.
func (r *Request) Exit() { r.peer.out.Close() }
