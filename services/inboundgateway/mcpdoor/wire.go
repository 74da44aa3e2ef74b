package mcpdoor

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// From this revision on there is no handshake: each request describes itself.
const statelessRevision = "2026-07-28"

// rpcCall is as much of a JSON-RPC message as the door needs.
type rpcCall struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  string         `json:"method"`
	Params  struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
		Meta      struct {
			Revision      string         `json:"io.modelcontextprotocol/protocolVersion"`
			Capabilities  jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
			ProgressToken jsontext.Value `json:"progressToken"`
		} `json:"_meta"`
	} `json:"params"`
}

type rpcError struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    *revisionsData `json:"data,omitempty"`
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
	case call.Method != "tools/call":
		return call, nil
	case call.Version != "2.0" || call.ID.Kind() != '"' && call.ID.Kind() != '0':
		return &rpcCall{}, rpcErrorf(jsonrpc.CodeInvalidRequest, `a call needs "jsonrpc": "2.0" and an id`)
	}
	return call, call.checkRevision(header)
}

func (c *rpcCall) stateless() bool { return c.Params.Meta.Revision >= statelessRevision }

func (c *rpcCall) checkRevision(header http.Header) *rpcError {
	sent := header.Get("Mcp-Protocol-Version")
	revision := cmp.Or(c.Params.Meta.Revision, sent)
	if supported := mcp.SupportedProtocolVersions(); revision != "" && !slices.Contains(supported, revision) {
		return &rpcError{Code: mcp.CodeUnsupportedProtocolVersion, Message: "unsupported protocol version", Data: &revisionsData{supported, revision}}
	}
	switch {
	case revision < statelessRevision && sent < statelessRevision:
		return nil
	case c.Params.Meta.Revision == "" || c.Params.Meta.Capabilities.Kind() != '{':
		return rpcErrorf(jsonrpc.CodeInvalidParams, "_meta must carry the protocol version and the client's capabilities")
	case sent != revision || header.Get("Mcp-Method") != c.Method || headerText(header.Get("Mcp-Name")) != c.Params.Name:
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
	Result  *toolResult    `json:"result,omitzero"`
	Error   *rpcError      `json:"error,omitzero"`
}

type toolResult struct {
	Type       string         `json:"resultType,omitzero"`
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

func (c *rpcCall) response(result *toolResult) rpcResponse {
	if c.stateless() {
		result.Type = "complete"
	}
	return rpcResponse{Version: "2.0", ID: c.ID, Result: result}
}

// fail answers a request that is wrong in itself.
func (c *rpcCall) fail(w http.ResponseWriter, failure *rpcError) {
	writeResponse(w, http.StatusBadRequest, rpcResponse{Version: "2.0", ID: c.ID, Error: failure})
}

func writeResponse(w http.ResponseWriter, code int, response rpcResponse) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.MarshalWrite(w, response, jsontext.AllowInvalidUTF8(true)) // fails only if the caller has gone
}
