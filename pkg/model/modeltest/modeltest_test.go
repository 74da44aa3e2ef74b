package modeltest_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
)

func post(t *testing.T, url, key, body string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header = http.Header{"Authorization": {"Bearer " + key}, "X-Goog-Api-Key": {key}, "Anthropic-Version": {"2026-10-21"}}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data)
}

// A form's request is opening + step + closing, with ID and SIG from the reply to opening + closing.
type form struct {
	path, opening, step, closing, signature string
	// damage maps part of the reason for a rejection to the edit that earns it.
	damage map[string][2]string
}

const schema = `{"type":"object","properties":{}}`

func forms() []form {
	return []form{{
		path:    "/v1/messages",
		opening: `{"model":"m","stream":true,"max_tokens":1,"tools":[{"name":"t","input_schema":` + schema + `}],"messages":[{"role":"user","content":[{"type":"text","text":"Go"}]}`,
		step: `,{"role":"assistant","content":[{"type":"thinking","thinking":"Let me think about that.","signature":"SIG"},{"type":"tool_use","id":"ID","name":"t","input":{}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"ID"}]}`,
		closing: `]}`, signature: `"signature":"([^"]+)"`,
		damage: map[string][2]string{
			"conversation":  {`"Go"`, `"Stop"`},
			"is missing":    {`{"type":"thinking","thinking":"Let me think about that.","signature":"SIG"},`, ``},
			"has no result": {`{"type":"tool_result","tool_use_id":"ID"}`, `{"type":"text","text":"Hi"}`},
			"no open call":  {`{"type":"tool_result",`, `{"type":"tool_result","tool_use_id":"ID"},{"type":"tool_result",`},
			"is empty":      {`"Go"`, `" "`},
			"temperature":   {`"stream"`, `"temperature":1,"stream"`},
		},
	}, {
		path:    "/v1/chat/completions",
		opening: `{"model":"m","stream":true,"stream_options":{"include_usage":true},"tools":[{"type":"function","function":{"name":"t","parameters":` + schema + `}}],"messages":[{"role":"user","content":"Go"}`,
		step: `,{"role":"assistant","content":null,"reasoning_content":"Let me think about that.\nSIG","tool_calls":[{"id":"ID","type":"function","function":{"name":"t","arguments":"{}"}}]},` +
			`{"role":"tool","tool_call_id":"ID","content":"ok"}`,
		closing: `]}`, signature: `"reasoning_content":"([^" ]+)"`,
		damage: map[string][2]string{
			"is missing":        {`Let me think about that.\nSIG`, ``},
			"not a JSON object": {`"{}"`, `"{"`},
			"alternate":         {`"Go"}`, `"Go"},{"role":"user","content":"Go"}`},
		},
	}, {
		path:    "/v1/responses",
		opening: `{"model":"m","stream":true,"store":false,"tools":[{"type":"function","strict":false,"name":"t","parameters":` + schema + `}],"input":[{"type":"message","role":"user","content":"Go"}`,
		step: `,{"type":"reasoning","id":"rs_1","summary":[{"text":"Let me think about that."}],"encrypted_content":"SIG"},` +
			`{"type":"function_call","id":"fc","call_id":"ID","name":"t","arguments":"{}"},{"type":"function_call_output","call_id":"ID","output":""}`,
		closing: `]}`, signature: `"encrypted_content":"([^"]+)"`,
		damage: map[string][2]string{
			"required reasoning": {`{"type":"reasoning","id":"rs_1","summary":[{"text":"Let me think about that."}],"encrypted_content":"SIG"},`, ``},
			"another model":      {`"m"`, `"n"`},
		},
	}, {
		path:    "/v1beta/models/m:streamGenerateContent?alt=sse",
		opening: `{"tools":[{"functionDeclarations":[{"name":"t","parametersJsonSchema":` + schema + `}]}],"contents":[{"role":"user","parts":[{"text":"Go"}]}`,
		step:    `,{"role":"model","parts":[{"functionCall":{"name":"t","args":{}},"thoughtSignature":"SIG"}]},{"role":"user","parts":[{"functionResponse":{"name":"t"}}]}`,
		closing: `]}`, signature: `"thoughtSignature":"([^"]+)"`,
		damage: map[string][2]string{
			"thought_signature": {`SIG`, ``},
			"must equal":        {`{"functionResponse":{"name":"t"}}`, `{"functionResponse":{"name":"t"}},{"text":"Hi"}`},
		},
	}}
}

func TestRejectsWhatProvidersDo(t *testing.T) {
	fake := modeltest.New(t, func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Calls: []modeltest.Call{{Name: "t"}}} })
	for _, f := range forms() {
		_, reply := post(t, fake.URL+f.path, modeltest.Key, f.opening+f.closing)
		fill := strings.NewReplacer("SIG", regexp.MustCompile(f.signature).FindStringSubmatch(reply)[1],
			"ID", regexp.MustCompile(`call_[0-9a-f]{10}_\d+`).FindString(reply))
		good := f.opening + f.step + f.closing
		expect := func(key, body string, status int, reason string) {
			got, _ := post(t, fake.URL+f.path, key, fill.Replace(body))
			if rejected := strings.Join(fake.Rejected(), ";"); got != status || !strings.Contains(rejected, reason) {
				t.Errorf("%s: got %d %q, want %d %q", f.path, got, rejected, status, reason)
			}
		}
		expect(modeltest.Key, good, http.StatusOK, "")
		expect("wrong", good, http.StatusUnauthorized, "key")
		f.damage["altered"] = [2]string{"SIG", "xSIG"}
		f.damage["tool name"] = [2]string{`"t"`, `"a.b"`}
		f.damage["anyOf"] = [2]string{`"properties"`, `"anyOf":[{}],"properties"`}
		f.damage["$defs"] = [2]string{`"properties":{}`, `"properties":{"a":{"$ref":"#/$defs/a"}}`}
		for reason, edit := range f.damage {
			expect(modeltest.Key, strings.Replace(good, edit[0], edit[1], 1), http.StatusBadRequest, reason)
		}
	}
}

type watched struct {
	testing.TB
	failures int
}

func (w *watched) Errorf(string, ...any) { w.failures++ }

func TestAnUnnoticedRejectionFailsTheTest(t *testing.T) {
	var w watched
	t.Run("careless", func(t *testing.T) {
		w.TB = t
		post(t, modeltest.New(&w, nil).URL+"/v1/messages", modeltest.Key, "{}")
	})
	if w.failures != 1 {
		t.Errorf("got %d failures, want 1", w.failures)
	}
}
