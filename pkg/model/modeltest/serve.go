package modeltest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
)

// What every reply reports as its usage, beside Request.Tokens.
const (
	OutputTokens    = 12
	ReasoningTokens = 5
	CachedTokens    = 3
)

const thought = "Let me think about that."

// obj is JSON to be sent.
type obj = map[string]any

// dialect is one API.
type dialect interface {
	key(h http.Header) string
	parse(r *http.Request, body []byte, req *Request) error
	// stream sends a reply but for its end, which end sends.
	stream(out *events, a answer)
	end(out *events, a answer)
	fault(status int, message string) obj
	tooLong(tokens, limit int) string
}

// answer is a Reply with its ids and its signature.
type answer struct {
	Reply
	signature string
	tokens    int
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", s.handler("openai-chat", chat{}))
	mux.Handle("POST /v1/responses", s.handler("openai-responses", responses{}))
	mux.Handle("POST /v1/messages", s.handler("anthropic", anthropic{}))
	mux.Handle("POST /v1beta/models/{method...}", s.handler("gemini", gemini{}))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.reject("there is no " + r.Method + " " + r.URL.Path)
		http.NotFound(w, r)
	})
	return mux
}

func (s *Server) handler(api string, d dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client has gone
		}
		req := Request{API: api, Schemas: map[string]string{}, Tokens: len(body) / 4}
		scope, status, err := admit(d, r, body, &req)
		switch limit := int(s.contextLimit.Load()); {
		case err != nil:
			s.reject(api + ": " + err.Error())
			fail(w, d, status, err.Error())
		case limit > 0 && req.Tokens > limit:
			fail(w, d, http.StatusBadRequest, d.tooLong(req.Tokens, limit))
		default:
			s.record(req)
			s.reply(w, r, d, s.sign(s.script(req), scope, req.Tokens))
		}
	}
}

func admit(d dialect, r *http.Request, body []byte, req *Request) (scope string, status int, err error) {
	if d.key(r.Header) != Key {
		return "", http.StatusUnauthorized, errors.New("the key is wrong")
	}
	if err = d.parse(r, body, req); err == nil {
		scope, err = req.check()
	}
	return scope, http.StatusBadRequest, err
}

func (s *Server) sign(reply Reply, scope string, tokens int) answer {
	reply.Calls = slices.Clone(reply.Calls)
	for i, c := range reply.Calls {
		reply.Calls[i].ID = cmp.Or(c.ID, fmt.Sprintf("%s%d", idPrefix(scope), s.serial.Add(1)))
	}
	return answer{reply, signature(scope), tokens}
}

func (s *Server) reply(w http.ResponseWriter, r *http.Request, d dialect, a answer) {
	if a.Hold != nil && !s.wait(r, a.Hold) {
		panic(http.ErrAbortHandler)
	}
	if a.Status != 0 {
		if a.RetryAfter > 0 {
			w.Header().Set("Retry-After", strconv.FormatFloat(a.RetryAfter.Seconds(), 'f', -1, 64))
		}
		fail(w, d, a.Status, cmp.Or(a.Text, http.StatusText(a.Status)))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	out := &events{w}
	d.stream(out, a)
	switch {
	case a.Stall:
		s.wait(r, nil)
	case !a.BreakOff:
		d.end(out, a)
	}
}

func (s *Server) wait(r *http.Request, release <-chan struct{}) bool {
	select {
	case <-release:
		return true
	case <-r.Context().Done():
	case <-s.closing:
	}
	return false
}

func fail(w http.ResponseWriter, d dialect, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, d.fault(status, message))
}

// events is a stream, whose client may have gone.
type events struct{ w http.ResponseWriter }

func (e *events) send(data obj) {
	if name, ok := data["type"]; ok {
		fmt.Fprintf(e.w, "event: %s\n", name)
	}
	e.line(text(data))
}

func (e *events) line(data string) {
	fmt.Fprintf(e.w, "data: %s\n\n", data)
	_ = http.NewResponseController(e.w).Flush()
}

func text(value any) string {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("the script's reply cannot be sent: %v", err))
	}
	return string(data)
}

// pieces cuts text between characters, into small pieces unless it is long.
func pieces(s string) (all []string) {
	runes := []rune(s)
	for piece := range slices.Chunk(runes, max(7, len(runes)/64)) {
		all = append(all, string(piece))
	}
	return all
}

// strict refuses unknown and repeated members, and invalid UTF-8.
func strict(data []byte, into any) error {
	return json.Unmarshal(data, into, json.RejectUnknownMembers(true))
}
