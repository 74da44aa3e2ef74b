package a2adoor

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// tree reads JSON with the SDK's decoder.
func tree(data []byte) (value any) {
	decoder := stdjson.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // nil is compared like any other value
	return value
}

func FuzzRenamingChangesOnlyTheProtocolsKeys(f *testing.F) {
	f.Add([]byte(`{"task_id":9007199254740993,"a":["context_id"]}`), "a_id", uint16(0))
	f.Add([]byte(`"\u00e9"`), `"_size"`, uint16(0xffff))
	f.Add([]byte(`null`), "", uint16(1<<7))
	f.Fuzz(func(t *testing.T, data []byte, text string, escaped uint16) {
		if stdjson.Valid(data) && !stdjson.Valid(withJSONNames(data)) {
			t.Fatalf("became %q", withJSONNames(data))
		}
		quoted, err := jsontext.AppendQuote(nil, text)
		if err != nil || !jsontext.Value(data).IsValid() || bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > 100 {
			return
		}
		var key strings.Builder
		for i, c := range "context_id" {
			fmt.Fprintf(&key, []string{"%c", `\u%04x`}[escaped>>i&1], c)
		}
		const form = `{"params":{"message":{"%s":%s,"parts":[{"data":%s}],"metadata":%[3]s}}}`
		got := withJSONNames(fmt.Appendf(nil, form, &key, quoted, data))
		if !reflect.DeepEqual(tree(got), tree(fmt.Appendf(nil, form, "contextId", quoted, data))) {
			t.Fatalf("became %s", got)
		}
	})
}

func FuzzAddingParamsKeepsTheRest(f *testing.F) {
	f.Add([]byte(` {"id":"{","method":"ListTasks"}`))
	f.Add([]byte(`{"method":"GetTask","p\u0061rams":{"id":"a"}}`))
	f.Add([]byte(`{"method":"GetTask","m\u0065thod":"CancelTask"}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		x := &exchange{body: body}
		want, isObject := tree(body).(map[string]any)
		if !isObject || !stdjson.Valid(body) || repeatsAKey(body) {
			return
		}
		if method := x.envelope().Method; method != "" && method != want["method"] {
			t.Fatalf("the method was read as %q", method)
		}
		got, _ := tree(x.withParams()).(map[string]any)
		if _, had := want["params"]; !had {
			delete(got, "params")
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("became %s", x.withParams())
		}
	})
}
