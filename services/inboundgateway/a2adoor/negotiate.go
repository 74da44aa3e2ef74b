package a2adoor

import (
	"bytes"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const versionHeader = "A2A-Version"

// rejection is an error of A2A's that is found before the SDK sees the request.
type rejection struct {
	err        error
	text       string
	code, http int
	grpc       string
}

func unsupportedVersion(text string) *rejection {
	return &rejection{a2a.ErrVersionNotSupported, text, -32009, http.StatusBadRequest, "FAILED_PRECONDITION"}
}

// negotiate settles the request's version, and checks its media type and its keys.
func (x *exchange) negotiate(r *http.Request) *rejection {
	if sent := r.Header.Get("Content-Type"); len(x.body) > 0 && !isJSON(sent) {
		return &rejection{a2a.ErrUnsupportedContentType, "send Content-Type: application/json", -32005, http.StatusUnsupportedMediaType, "INVALID_ARGUMENT"}
	}
	if repeatsAKey(x.body) {
		return &rejection{a2a.ErrInvalidRequest, "an object in the request has a key twice", -32600, http.StatusBadRequest, "INVALID_ARGUMENT"}
	}
	asked := r.Header.Get(versionHeader)
	if asked == "" {
		asked = r.URL.Query().Get(versionHeader)
	}
	switch x.version = withoutPatch(asked); {
	case x.version == a2a.Version:
	case x.version == "" && !x.isRPC(): // these paths mean nothing in 0.3
		x.version = a2a.Version
	case !x.isRPC() || x.version != "" && x.version != a2av0.Version:
		return unsupportedVersion(fmt.Sprintf("A2A %.20q is not served here: 1.0 is, and 0.3 over JSON-RPC", asked))
	case x.version == "" && isCurrentMethod(x.envelope().Method):
		return unsupportedVersion("a request with no A2A-Version header is in A2A 0.3, which has no such method; send A2A-Version: 1.0")
	default:
		x.version = a2av0.Version
	}
	return nil
}

func isJSON(contentType string) bool {
	kind, _, _ := mime.ParseMediaType(contentType)
	return contentType == "" || kind == "application/json" || strings.HasSuffix(kind, "+json")
}

// repeatsAKey finds JSON of which the SDK would silently drop a part.
func repeatsAKey(body jsontext.Value) bool {
	anyText := jsontext.AllowInvalidUTF8(true)
	return !body.IsValid(anyText) && body.IsValid(anyText, jsontext.AllowDuplicateNames(true))
}

// withParams is the request with empty params, if it has none. The SDK would
// call that a parse error, even for a method that needs nothing.
func (x *exchange) withParams() []byte {
	if !x.isRPC() || bytes.Contains(x.body, []byte(`"params"`)) || x.envelope().Method == "" {
		return x.body
	}
	return bytes.Replace(x.body, []byte("{"), []byte(`{"params":{},`), 1)
}

func withoutPatch(version string) a2a.ProtocolVersion {
	if strings.Count(version, ".") == 2 {
		version = version[:strings.LastIndexByte(version, '.')]
	}
	return a2a.ProtocolVersion(version)
}

// isCurrentMethod tells the names of 1.0, such as SendMessage, from those of 0.3.
func isCurrentMethod(name string) bool {
	return !strings.Contains(name, "/") && (strings.HasPrefix(name, "Send") || strings.Contains(name, "Task"))
}

type envelope struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
}

func (x *exchange) envelope() (e envelope) {
	if json.Unmarshal(x.body, &e) != nil {
		return envelope{}
	}
	return e
}

type errorInfo struct {
	Type   string `json:"@type"`
	Reason string `json:"reason"`
	Domain string `json:"domain"`
}

type errorBody struct {
	Code    int         `json:"code"`
	Status  string      `json:"status,omitzero"`
	Message string      `json:"message"`
	Data    []errorInfo `json:"data,omitzero"`
	Details []errorInfo `json:"details,omitzero"`
}

type errorResponse struct {
	Version string          `json:"jsonrpc,omitzero"`
	ID      *jsontext.Value `json:"id,omitzero"`
	Error   errorBody       `json:"error"`
}

// reject answers as the SDK would, in the request's binding.
func (x *exchange) reject(r *rejection) {
	info := []errorInfo{{"type.googleapis.com/google.rpc.ErrorInfo", a2a.ErrorReason(r.err), a2a.ProtocolDomain}}
	response, code := errorResponse{Error: errorBody{Code: r.http, Status: r.grpc, Message: r.text, Details: info}}, r.http
	if x.isRPC() {
		response, code = errorResponse{"2.0", new(x.envelope().ID), errorBody{Code: r.code, Message: r.text, Data: info}}, http.StatusOK
	}
	x.WriteHeader(code)
	_ = json.MarshalWrite(x, response) // it fails only if the caller has gone
}
