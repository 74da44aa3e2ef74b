package mcpdoor

import (
	"bytes"
	stdjson "encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func standard(object []byte) (members map[string]stdjson.RawMessage) {
	_ = stdjson.Unmarshal(object, &members) // anything else has no members
	return members
}

func standardText(raw []byte) (s string) {
	_ = stdjson.Unmarshal(raw, &s) // anything else is empty
	return s
}

func FuzzACallHasOneReading(f *testing.F) {
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	f.Add([]byte(`{"jsonrpc":"2.0","id":9007199254740993,"m\u0065thod":"tools/call","params":{"name":"look","Name":"drop","arguments":{"a":1}}}`), "")
	f.Add([]byte(`{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"look","n\u0061me":"drop"}}`), "")
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"look","arguments":{"b":{"a":1,"a":2}}}}`), "")
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"look",`+meta+`}}`), "=?base64?bG9vaw==?=")
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"drop",`+meta+`}}`), "look")
	f.Fuzz(func(t *testing.T, body []byte, named string) {
		header, w := http.Header{}, httptest.NewRecorder()
		if named != "" {
			header = http.Header{"Mcp-Protocol-Version": {statelessRevision}, "Mcp-Method": {methodCall}, "Mcp-Name": {named}}
		}
		call, refusal := parseCall(header, body)
		if refusal != nil {
			if call.fail(w, refusal); standard(w.Body.Bytes())["error"] == nil {
				t.Fatalf("refused with %q", w.Body)
			}
			return
		}
		top := standard(body)
		params := standard(top["params"])
		if !jsontext.Value(body).IsValid() || call.Method != standardText(top["method"]) || call.Params.Name != standardText(params["name"]) ||
			call.Params.URI != standardText(params["uri"]) || !bytes.Equal(call.Params.Arguments, params["arguments"]) {
			t.Fatalf("accepted as %+v", call)
		}
		if call.Method != methodCall {
			return
		}
		if named != "" && headerText(named) != call.Params.Name {
			t.Fatalf("a proxy would see %q, and the door %q", named, call.Params.Name)
		}
		if writeResult(w, call.ID, typed(body)); !bytes.Equal(standard(w.Body.Bytes())["id"], top["id"]) {
			t.Fatalf("answered %q", w.Body)
		}
	})
}

func FuzzATypedResultKeepsItsMembers(f *testing.F) {
	f.Add([]byte("{ \n}"))
	f.Add([]byte(`{"content":["resultType"],"n":1e999}`))
	f.Add([]byte(`{"resultType":"input_required"}`))
	f.Add([]byte(`{"r\u0065sultType":"input_required"}`))
	f.Fuzz(func(t *testing.T, result []byte) {
		if !bytes.HasPrefix(result, []byte("{")) || !jsontext.Value(result).IsValid() {
			return
		}
		got := standard(typed(result))
		for name, want := range standard(result) {
			if !bytes.Equal(got[name], want) {
				t.Fatalf("%q became %s", name, got[name])
			}
		}
		if got["resultType"] == nil {
			t.Fatalf("got %s", typed(result))
		}
	})
}
