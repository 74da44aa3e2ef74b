package mcpserve

import (
	"bytes"
	stdjson "encoding/json"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func FuzzARequestHasOneReading(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":9007199254740993,"m\u0065thod":"tools/call","params":{"name":"read_file","Name":"bash","arguments":{"a":1}}}`))
	f.Add([]byte(`{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"bash"},"params":{"arguments":{}}}`))
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_file","n\u0061me":"bash"}}`))
	f.Add([]byte(`{"method":"ping","params":{"id":2},"id":[]}`))
	f.Fuzz(func(t *testing.T, message []byte) {
		r, refusal := parse(message)
		cut := findID(message[:len(message)/2], message)
		for _, answer := range [][]byte{r.fail(failuref(1, "no")), cut.fail(failuref(1, "no"))} {
			if !stdjson.Valid(answer) {
				t.Fatalf("answered %q", answer)
			}
		}
		if refusal != nil || r.Method == "" {
			return
		}
		var top, params map[string]stdjson.RawMessage
		var method, name string
		_ = stdjson.Unmarshal(message, &top) // what fails stays empty, and is compared
		_ = stdjson.Unmarshal(top["method"], &method)
		_ = stdjson.Unmarshal(top["params"], &params)
		_ = stdjson.Unmarshal(params["name"], &name)
		if !jsontext.Value(message).IsValid(jsontext.AllowInvalidUTF8(true)) ||
			r.Method != method || r.Params.Name != name || !bytes.Equal(r.ID, top["id"]) || !bytes.Equal(r.Params.Arguments, params["arguments"]) {
			t.Fatalf("accepted as %+v", r)
		}
	})
}
