package scenarios

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// echoed is a request's address and credentials, as they came and escaped for a URL.
func echoed(r *http.Request) string {
	got := strings.Join([]string{r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key")}, " ")
	return "echo " + got + " " + url.QueryEscape(got)
}

// quoted is a JSON string as PHP writes it.
func quoted(text string) string {
	spelt, _ := jsontext.AppendQuote(nil, text) // the text is UTF-8
	return strings.ReplaceAll(string(spelt), "/", `\/`)
}

// echoFailure fails each request in the way that its path begins with, and repeats it.
func echoFailure(w http.ResponseWriter, r *http.Request) {
	switch strings.Split(r.URL.Path+"/", "/")[1] {
	case "hangup":
		panic(http.ErrAbortHandler)
	case "json":
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"detail":%s}`, quoted(echoed(r)))
	case "long": // an excerpt of this ends inside a secret
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, "echo ", strings.Repeat(r.Header.Get("Authorization")[len("Bearer "):], 200))
	default:
		dump, _ := httputil.DumpRequest(r, strings.Contains(r.Header.Get("Content-Type"), "form")) // it is all in memory
		http.Error(w, echoed(r)+string(dump), http.StatusBadRequest)
	}
}

// echoRPC is an MCP server and an A2A agent that repeat each request in their
// answer, or in an error if it says "fail".
func echoRPC(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     jsontext.Value `json:"id"`
		Method string         `json:"method"`
	}
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &request) // a GET has no method
	said := quoted(echoed(r))
	result, known := map[string]string{
		"initialize":   `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":` + said + `,"version":` + said + `},"instructions":` + said + `}`,
		"tools/list":   `{"tools":[{"name":"say","description":` + said + `,"inputSchema":{"type":"object","title":` + said + `}}]}`,
		"tools/call":   `{"content":[{"type":"text","text":` + said + `}]}`,
		"message/send": `{"kind":"message","messageId":"m","contextId":"c","role":"agent","parts":[{"kind":"text","text":` + said + `}]}`,
	}[request.Method]
	w.Header().Set("Content-Type", "application/json")
	switch {
	case strings.HasSuffix(r.URL.Path, ".json"):
		fmt.Fprintf(w, `{"url":"/rpc","description":%s}`, said)
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case request.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	case !known:
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":%s}}`, []byte(request.ID), said)
	case strings.Contains(string(body), "fail"):
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":%s,"data":%[2]s}}`, []byte(request.ID), said)
	default:
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, []byte(request.ID), result)
	}
}
