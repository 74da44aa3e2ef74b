package mcpdoor

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// From this revision on there is no handshake: each request describes itself.
const statelessRevision = "2026-07-28"

const (
	methodCall     = "tools/call"
	methodList     = "tools/list"
	methodRead     = "resources/read"
	methodPrompt   = "prompts/get"
	methodComplete = "completion/complete"

	methodCancelled = "notifications/cancelled"
)

// isLibrary reports whether a method is for the re-published servers' resources or prompts.
func isLibrary(method string) bool {
	return slices.Contains([]string{"resources/list", "resources/templates/list", "prompts/list", methodRead, methodPrompt, methodComplete}, method)
}

// rpcCall is as much of a JSON-RPC message as the door needs.
type rpcCall struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  string         `json:"method"`
	Params  struct {
		Name      string         `json:"name"`
		URI       string         `json:"uri"`
		Arguments jsontext.Value `json:"arguments"`
		Ref       jsontext.Value `json:"ref"`
		Argument  jsontext.Value `json:"argument"`
		Context   jsontext.Value `json:"context"`
		Responses jsontext.Value `json:"inputResponses"`
		State     string         `json:"requestState"`
		RequestID jsontext.Value `json:"requestId"`
		Meta      struct {
			Revision      string         `json:"io.modelcontextprotocol/protocolVersion"`
			Capabilities  jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
			LogLevel      string         `json:"io.modelcontextprotocol/logLevel"`
			ProgressToken jsontext.Value `json:"progressToken"`
		} `json:"_meta"`
	} `json:"params"`
}

type rpcError struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
}

type revisionsData struct {
	Supported []string `json:"supported"`
	Requested string   `json:"requested"`
}

func rpcErrorf(code int, format string, args ...any) *rpcError {
	return &rpcError{Code: code, Message: fmt.Sprintf(format, args...)}
}

// parseCall refuses duplicate keys, so no two readers can see different requests.
func parseCall(header http.Header, body []byte) (*rpcCall, *rpcError) {
	call := &rpcCall{}
	switch err := json.Unmarshal(body, call); {
	case err != nil && !jsontext.Value(body).IsValid():
		return &rpcCall{}, rpcErrorf(jsonrpc.CodeParseError, "the request is not valid JSON: %v", err)
	case err != nil:
		return call, rpcErrorf(jsonrpc.CodeInvalidRequest, "the request is not one JSON-RPC message of the form that MCP asks for")
	case call.Method != methodCall && call.Method != methodList && !isLibrary(call.Method):
		return call, nil
	case call.Version != "2.0" || call.ID.Kind() != '"' && call.ID.Kind() != '0':
		return &rpcCall{}, rpcErrorf(jsonrpc.CodeInvalidRequest, `a call needs "jsonrpc": "2.0" and an id`)
	}
	return call, call.checkRevision(header)
}

func (c *rpcCall) stateless() bool { return c.Params.Meta.Revision >= statelessRevision }

// subject is what the Mcp-Name header repeats.
func (c *rpcCall) subject() string {
	if c.Method == methodRead {
		return c.Params.URI
	}
	return c.Params.Name
}

func (c *rpcCall) checkRevision(header http.Header) *rpcError {
	sent := header.Get("Mcp-Protocol-Version")
	revision := cmp.Or(c.Params.Meta.Revision, sent)
	if supported := mcp.SupportedProtocolVersions(); revision != "" && !slices.Contains(supported, revision) {
		data, _ := json.Marshal(revisionsData{supported, revision}, jsontext.AllowInvalidUTF8(true)) // it is only text
		return &rpcError{Code: mcp.CodeUnsupportedProtocolVersion, Message: "unsupported protocol version", Data: data}
	}
	switch {
	case revision < statelessRevision && sent < statelessRevision:
		return nil
	case c.Params.Meta.Revision == "" || c.Params.Meta.Capabilities.Kind() != '{':
		return rpcErrorf(jsonrpc.CodeInvalidParams, "_meta must carry the protocol version and the client's capabilities")
	case sent != revision || header.Get("Mcp-Method") != c.Method || headerText(header.Get("Mcp-Name")) != c.subject():
		return rpcErrorf(mcp.CodeHeaderMismatch, "Mcp-Protocol-Version, Mcp-Method and Mcp-Name must agree with the body")
	}
	return nil
}

// headerText undoes the encoding that MCP gives a value that a header cannot carry.
func headerText(value string) string {
	if encoded, ok := strings.CutPrefix(value, "=?base64?"); ok {
		if text, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(encoded, "?=")); err == nil {
			return string(text)
		}
	}
	return value
}

type rpcResponse struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   *rpcError      `json:"error,omitzero"`
}

type toolResult struct {
	Content    []textContent  `json:"content"`
	Structured jsontext.Value `json:"structuredContent,omitzero"`
	IsError    bool           `json:"isError,omitzero"`
}

type textContent struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func textResult(isError bool, texts ...string) *toolResult {
	result := &toolResult{IsError: isError}
	for _, text := range texts {
		result.Content = append(result.Content, textContent{Type: "text", Text: text})
	}
	return result
}

// verbatim reads and writes a server's JSON as it is.
func verbatim() json.Options {
	return json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true), json.Deterministic(true))
}

// encode writes values whose raw parts are known to be valid, which cannot fail.
func encode[T any](value T) jsontext.Value {
	data, _ := json.Marshal(value, verbatim())
	return data
}

// members is a JSON object whose values stay raw.
type members map[string]jsontext.Value

func membersOf(object jsontext.Value) members {
	m := members{}
	_ = json.Unmarshal(object, &m, verbatim()) // mcp-host passes on only objects
	return m
}

// typed adds the resultType that 2026-07-28 asks for, if a result has none.
func typed(result jsontext.Value) jsontext.Value {
	if bytes.Contains(result, []byte(`"resultType"`)) && membersOf(result)["resultType"] != nil {
		return result
	}
	start, rest := `{"resultType":"complete",`, bytes.TrimSpace(result[1:])
	if rest[0] == '}' {
		start = start[:len(start)-1]
	}
	return slices.Concat([]byte(start), rest)
}

// writeResult splices a result into its envelope. A large one is not copied.
func writeResult(w http.ResponseWriter, id, result jsontext.Value) {
	const start, middle, small = `{"jsonrpc":"2.0","id":`, `,"result":`, 4096
	size := len(start) + len(id) + len(middle) + len(result) + 1
	w.Header()["Content-Type"] = []string{"application/json"}
	w.Header()["Content-Length"] = []string{strconv.Itoa(size)}
	body := append(append(append(make([]byte, 0, min(size, small)), start...), id...), middle...)
	// Writing fails only if the caller has gone.
	if size > small {
		_, _ = w.Write(body)
		_, _ = w.Write(result)
		body, result = body[:0], nil
	}
	_, _ = w.Write(append(append(body, result...), '}'))
}

// fail answers a request that is wrong in itself.
func (c *rpcCall) fail(w http.ResponseWriter, failure *rpcError) {
	writeResponse(w, http.StatusBadRequest, rpcResponse{Version: "2.0", ID: c.ID, Error: failure})
}

func writeResponse(w http.ResponseWriter, code int, response rpcResponse) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.MarshalWrite(w, response, verbatim()) // fails only if the caller has gone
}
