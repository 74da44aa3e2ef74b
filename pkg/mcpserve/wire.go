package mcpserve

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	lastWithHandshake = "2025-11-25"
	// From this revision on, each request describes itself.
	firstStateless = "2026-07-28"
)

// request is as much of a message as any method needs.
type request struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  string         `json:"method"`
	Params  struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
		Offered   string         `json:"protocolVersion"`
		Cancelled jsontext.Value `json:"requestId"`
		Meta      struct {
			Revision     string         `json:"io.modelcontextprotocol/protocolVersion"`
			Capabilities jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
	} `json:"params"`
	// A response has one of these.
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`
}

type failure struct {
	Code    int        `json:"code"`
	Message string     `json:"message"`
	Data    *revisions `json:"data,omitempty"`
}

type revisions struct {
	Supported []string `json:"supported"`
	Requested string   `json:"requested"`
}

func failuref(code int, format string, args ...any) *failure {
	return &failure{Code: code, Message: fmt.Sprintf(format, args...)}
}

// parse refuses a key that comes twice, which a host might read differently. It
// leaves the arguments' other faults to the tool, whose answer the model sees.
func parse(message []byte) (*request, *failure) {
	r, lenient := &request{}, json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	err := json.Unmarshal(message, r, jsontext.AllowInvalidUTF8(true))
	if errors.Is(err, jsontext.ErrDuplicateName) {
		_ = json.Unmarshal(message, r, lenient) // for an id that comes after it
	}
	if kind := r.ID.Kind(); kind != 0 && kind != '"' && kind != '0' && r.Error == nil {
		return &request{}, failuref(jsonrpc.CodeInvalidRequest, "an id is a string or a number")
	}
	switch {
	case err != nil && !jsontext.Value(message).IsValid(lenient):
		return &request{}, failuref(jsonrpc.CodeParseError, "the message is not valid JSON: %v", err)
	case err != nil:
		return r, failuref(jsonrpc.CodeInvalidRequest, "the message is not of the form that MCP asks for: %v", err)
	case r.Result != nil || r.Error != nil:
		return &request{}, nil // nothing was asked, so this is ignored like an unknown notification
	case r.Version != "2.0" || r.Method == "":
		return r, failuref(jsonrpc.CodeInvalidRequest, `a request needs "jsonrpc": "2.0" and a method`)
	}
	return r, r.checkRevision()
}

func (r *request) stateless() bool { return r.Params.Meta.Revision >= firstStateless }

func (r *request) checkRevision() *failure {
	meta := r.Params.Meta
	switch {
	case r.ID == nil || meta.Revision == "":
		return nil
	case !slices.Contains(mcp.SupportedProtocolVersions(), meta.Revision):
		return &failure{mcp.CodeUnsupportedProtocolVersion, "unsupported protocol version", &revisions{mcp.SupportedProtocolVersions(), meta.Revision}}
	case r.stateless() && meta.Capabilities.Kind() != '{':
		return failuref(jsonrpc.CodeInvalidParams, "_meta must carry the client's capabilities")
	}
	return nil
}

// answer wraps a result, which is a JSON object, without reading it.
func (r *request) answer(result []byte) []byte {
	return slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), r.ID, []byte(`,"result":`), result, []byte("}"))
}

func (r *request) fail(f *failure) []byte {
	return encode(struct {
		Version string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Error   *failure       `json:"error"`
	}{"2.0", r.ID, f})
}

// encode is for values of this package's own making.
func encode[T any](value T) []byte {
	data, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	return data
}

// merge joins two JSON objects that have members, and none in common.
func merge(a, b []byte) []byte { return slices.Concat(a[:len(a)-1], []byte(","), b[1:]) }

// findID looks for the id in the two ends of a message that was too large to keep.
// Clients put it among the first members or last.
func findID(head, tail []byte) *request {
	var r request
	_ = json.UnmarshalDecode(jsontext.NewDecoder(bytes.NewReader(head)), &r) // it keeps what came before the cut
	if _, last, found := bytes.Cut(tail[max(len(tail)-128, 0):], []byte(`,"id":`)); found && r.ID == nil {
		r.ID = bytes.TrimSuffix(bytes.TrimSpace(last), []byte("}"))
	}
	if !r.ID.IsValid() {
		r.ID = nil
	}
	return &r
}
