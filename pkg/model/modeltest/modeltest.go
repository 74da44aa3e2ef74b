// Package modeltest is a scripted model behind all four APIs, as strict as the
// providers are. It shares no code or types with the client that it judges.
//
//	fake := modeltest.New(t, func(req modeltest.Request) modeltest.Reply {
//		if last := req.Last(); last.Role == modeltest.Tool {
//			return modeltest.Reply{Text: "It says " + last.Text}
//		}
//		return modeltest.Reply{Calls: []modeltest.Call{{Name: "read", Arguments: `{"path":"a"}`}}}
//	})
//	providers["fake"] = fake.Provider("anthropic")
package modeltest

import (
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/config"
)

// Key is the one key that a Server takes.
const Key = "modeltest-key-5d1c0b7e"

// The roles of messages.
const (
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

// keptRequests bounds the memory of a long test.
const keptRequests = 1024

// APIs lists the values of a provider's api.
func APIs() []string { return []string{"openai-chat", "openai-responses", "anthropic", "gemini"} }

// Request is an acceptable request, in the same form for every API.
type Request struct {
	API, Model, System string
	// Messages has one element for each result, however the API groups them.
	Messages []Message
	Tools    []string
	// Schemas holds each tool's schema as it was sent.
	Schemas map[string]string
	// Reasoning is the effort asked for, in lower case.
	Reasoning string
	// Tokens is a quarter of the body's bytes, and is reported as the input.
	Tokens int
}

// Last is the newest message.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// Message is an item of a Request.
type Message struct {
	Role, Text string
	Images     int
	Calls      []Call
	// Reasoned means that a reply came back with the reasoning that it was sent with.
	Reasoned bool
	// CallID and Tool name the call that a result answers. OpenAI's APIs have no
	// flag for a failure, so there IsError means that the text began "Error: ".
	CallID, Tool string
	IsError      bool

	thought, signature string
}

// Call is a tool call. In a Reply, the server fills in an empty ID.
type Call struct{ ID, Name, Arguments string }

// Reply is what a script has the model do. Every reply begins with reasoning.
type Reply struct {
	Text  string
	Calls []Call
	// Status, if set, fails the request with Text as the error's message.
	Status     int
	RetryAfter time.Duration
	// Hold, if set, keeps the reply back until it is closed or the client leaves.
	Hold <-chan struct{}
	// Truncated and Refused end the reply as the output limit and a safety filter do.
	Truncated, Refused bool
	// BreakOff ends the stream before its last events, and Stall falls silent there.
	BreakOff, Stall bool
}

// Server is safe for concurrent use, and runs its script concurrently.
type Server struct {
	// URL is the base address for every API.
	URL string

	script       func(Request) Reply
	closing      chan struct{}
	serial       atomic.Int64
	contextLimit atomic.Int64

	mu       sync.Mutex
	requests []Request
	count    int
	rejected []string
}

// New starts a server that ends with the test, and then fails it for each
// rejected request that Rejected has not reported.
func New(t testing.TB, script func(Request) Reply) *Server {
	s := &Server{script: script, closing: make(chan struct{})}
	listener := httptest.NewServer(s.routes())
	s.URL = listener.URL
	t.Cleanup(func() {
		close(s.closing)
		listener.CloseClientConnections()
		listener.Close()
		for _, reason := range s.Rejected() {
			t.Errorf("the model rejected a request: %s", reason)
		}
	})
	return s
}

// Provider is this server as an entry of models.providers.
func (s *Server) Provider(api string) config.Provider {
	return config.Provider{API: api, BaseURL: s.URL, APIKey: Key}
}

// LimitContext refuses larger requests in each provider's words, which is not
// counted as a rejection. 0 lifts the limit.
func (s *Server) LimitContext(tokens int) { s.contextLimit.Store(int64(tokens)) }

// Requests returns the newest 1024 requests that reached the script, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Count is how many requests have reached the script.
func (s *Server) Count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.count
}

// Rejected says why requests were rejected since it was last called.
func (s *Server) Rejected() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	rejected := s.rejected
	s.rejected = nil
	return rejected
}

func (s *Server) record(req Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests[max(0, len(s.requests)-keptRequests+1):], req)
	s.count++
}

func (s *Server) reject(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rejected = append(s.rejected, reason)
}
