package a2aoutbound_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
)

// heard is one request to a fake, of any kind.
type heard struct {
	Path   string      `json:"-"`
	Header http.Header `json:"-"`
	Method string      `json:"method"`
	Params struct {
		ID      string `json:"id"`
		Message struct {
			ContextID string `json:"contextId"`
			TaskID    string `json:"taskId"`
		} `json:"message"`
	} `json:"params"`
}

// fake is a remote that speaks 1.0 over JSON-RPC, as badly as a test likes.
type fake struct {
	*http.ServeMux
	url string

	mu       sync.Mutex
	card     string
	requests []heard
}

const cardPath = "/.well-known/agent-card.json"

func cardFor(endpoint string, more ...string) string {
	return "{" + strings.Join(append(more, fmt.Sprintf(`"capabilities":{"streaming":true},"supportedInterfaces":[{"url":%q}]`, endpoint)), ",") + "}"
}

func (r *rig) fake(answer func(http.ResponseWriter, heard)) *fake {
	f := &fake{ServeMux: http.NewServeMux(), card: cardFor("/rpc")}
	f.url = r.serve(f).URL
	f.HandleFunc("/", func(w http.ResponseWriter, req *http.Request) {
		var h heard
		_ = json.UnmarshalRead(req.Body, &h) // a GET has no body
		h.Path, h.Header = req.URL.Path, req.Header
		f.mu.Lock()
		card := f.card
		f.requests = append(f.requests, h)
		f.mu.Unlock()
		if h.Path == cardPath && card != "" {
			fmt.Fprint(w, card)
		} else {
			answer(w, h)
		}
	})
	return f
}

func (f *fake) show(card string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.card = card
}

func (f *fake) heard(path string) []heard {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.requests), func(h heard) bool { return h.Path != path })
}

func result(w http.ResponseWriter, value string) {
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":%s}`, value)
}

func stream(w http.ResponseWriter, events ...string) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		fmt.Fprint(w, ": ping\n\ndata: ")
		result(w, event)
		fmt.Fprint(w, "\n\n")
	}
	w.(http.Flusher).Flush()
}

func message(text string) string {
	return fmt.Sprintf(`{"role":"ROLE_AGENT","messageId":%q,"parts":[{"text":%[1]q}]}`, text)
}

func says(text string) func(http.ResponseWriter, heard) {
	return func(w http.ResponseWriter, _ heard) { result(w, `{"message":`+message(text)+`}`) }
}

func task(id, context, state, text string, more ...string) string {
	status := fmt.Sprintf(`"id":%q,"contextId":%q,"status":{"state":"TASK_STATE_%s","message":%s}`, id, context, state, message(text))
	return "{" + strings.Join(append(more, status), ",") + "}"
}

// counter makes a task for each message, and a context for each that has none.
func counter() func(http.ResponseWriter, heard) {
	var mu sync.Mutex
	n := 0
	return func(w http.ResponseWriter, h heard) {
		mu.Lock()
		defer mu.Unlock()
		n++
		id := cmp.Or(h.Params.ID, h.Params.Message.TaskID, fmt.Sprint("task-", n))
		result(w, task(id, cmp.Or(h.Params.Message.ContextID, fmt.Sprint("context-", n)), "COMPLETED", "done"))
	}
}
