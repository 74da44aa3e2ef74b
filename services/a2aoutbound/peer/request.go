package peer

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	current = "1.0"
	legacy  = "0.3"

	jsonRPC  = "JSONRPC"
	httpJSON = "HTTP+JSON"
)

// Endpoint is an address, and the dialect that is spoken there.
type Endpoint struct {
	URL                      *url.URL
	Version, Binding, Tenant string
	Streaming                bool
	// WantsData makes a message that is a JSON object go as a data part.
	WantsData bool
}

func (e Endpoint) String() string {
	way := "polling"
	if e.Streaming {
		way = "streaming"
	}
	return fmt.Sprintf("%s (A2A %s over %s, %s)", e.URL, e.Version, e.Binding, way)
}

// IsREST reports whether the binding is HTTP+JSON, whose error codes may be HTTP's.
func (e Endpoint) IsREST() bool { return e.Binding == httpJSON }

// operation has a name in each version of JSON-RPC, and a path in HTTP+JSON.
type operation struct{ method, legacyMethod, path string }

type params struct {
	Tenant        string         `json:"tenant,omitempty"`
	ID            string         `json:"id,omitempty"`
	Message       *outgoing      `json:"message,omitzero"`
	Configuration *configuration `json:"configuration,omitzero"`
}

type configuration struct {
	ReturnImmediately bool  `json:"returnImmediately,omitzero"`
	Blocking          *bool `json:"blocking,omitzero"`
}

type outgoing struct {
	Kind      string     `json:"kind,omitempty"`
	ID        string     `json:"messageId"`
	ContextID string     `json:"contextId,omitempty"`
	TaskID    string     `json:"taskId,omitempty"`
	Role      string     `json:"role"`
	Parts     []sentPart `json:"parts,omitempty"`
	Content   []sentPart `json:"content,omitempty"`
}

type sentPart struct {
	Kind string         `json:"kind,omitempty"`
	Text string         `json:"text,omitempty"`
	Data jsontext.Value `json:"data,omitzero"`
}

// sendRequest never lets the remote block, so that a slow task's id comes early.
func (e Endpoint) sendRequest(ctx context.Context, m Message) (*http.Request, error) {
	if e.Streaming {
		return e.request(ctx, operation{"SendStreamingMessage", "message/stream", "message:stream"}, params{Message: e.spell(m)})
	}
	p := params{Message: e.spell(m), Configuration: &configuration{ReturnImmediately: true}}
	if e.Version == legacy {
		p.Configuration = &configuration{Blocking: new(false)}
	}
	return e.request(ctx, operation{"SendMessage", "message/send", "message:send"}, p)
}

func (e Endpoint) spell(m Message) *outgoing {
	out := &outgoing{ID: m.ID, ContextID: m.ContextID, TaskID: m.TaskID, Role: "ROLE_USER"}
	p := sentPart{Kind: "text", Text: m.Text}
	if data := jsontext.Value(m.Text); e.WantsData && data.Kind() == '{' && data.IsValid() {
		p = sentPart{Kind: "data", Data: data}
	}
	switch {
	case e.Version == current:
		out.Parts = []sentPart{{Text: p.Text, Data: p.Data}}
	case e.Binding == httpJSON:
		if p.Data != nil {
			p.Data = fmt.Appendf(nil, `{"data":%s}`, m.Text)
		}
		out.Content = []sentPart{{Text: p.Text, Data: p.Data}}
	default:
		out.Kind, out.Role, out.Parts = "message", "user", []sentPart{p}
	}
	return out
}

func (e Endpoint) getRequest(ctx context.Context, id string) (*http.Request, error) {
	segment := url.PathEscape(id)
	if strings.Trim(id, ".") == "" {
		segment = strings.Repeat("%2E", len(id))
	}
	return e.request(ctx, operation{"GetTask", "tasks/get", "tasks/" + segment}, params{ID: id})
}

func (e Endpoint) request(ctx context.Context, op operation, p params) (*http.Request, error) {
	if e.Binding == jsonRPC {
		if p.Tenant = e.Tenant; e.Version == legacy {
			op.method, p.Tenant = op.legacyMethod, ""
		}
		return post(ctx, e.URL, struct {
			Version string `json:"jsonrpc"`
			ID      int    `json:"id"`
			Method  string `json:"method"`
			Params  params `json:"params"`
		}{"2.0", 1, op.method, p})
	}
	address := e.URL.JoinPath(e.Tenant, op.path)
	if e.Version == legacy {
		address = e.URL.JoinPath("v1", op.path)
	}
	if p.Message == nil {
		return http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	}
	return post(ctx, address, p)
}

func post[T any](ctx context.Context, address *url.URL, value T) (*http.Request, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
}

func setHeaders(req *http.Request, version string) {
	req.Header.Set("User-Agent", "Parley")
	req.Header.Set("A2A-Version", version)
	req.Header.Set("Accept", "application/json")
	if req.Body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
}
