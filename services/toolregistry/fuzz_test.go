package toolregistry

import (
	stdjson "encoding/json"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/approval"
	"github.com/parley-agents/parley/pkg/builtin"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

type commandOrURL struct {
	Command string `json:"command,omitzero"`
	URL     string `json:"url,omitzero"`
}

// The readers are a saved rule, the approver, a built-in tool, and a server on
// encoding/json, which ignores a key's case and lets the last one win.
func FuzzEveryReaderSeesTheSameCall(f *testing.F) {
	for _, arguments := range []string{
		`{"command":"ls"}`, `{"command":"ls","command":"rm"}`, `{"command":"ls","comm\u0061nd":"rm"}`, `{"command":"ls","COMMAND":"rm"}`,
		`{"c\u006fmmand":"l\u0073 \ud83d\ude00"}`, `{"command":"ls\ud800"}`, `{"command":"ls"} {"command":"rm"}`, `{"Command":"rm"}`,
		`{"url":"https://a.example/","URL":"https://b.example/"}`, `{"url":"https://a.example@b.example"}`, `{"url":"HTTPS://A.example:1/x"}`,
	} {
		f.Add("bash", []byte(arguments))
		f.Add(callToolName, []byte(`{"name":"mcp__s_run","Name":"bash","arguments":`+arguments+`}`))
	}
	f.Fuzz(func(t *testing.T, name string, raw []byte) {
		call, err := newCall(&registryv1.CallRequest{Name: name, Arguments: raw})
		if err != nil {
			return
		}
		if value := jsontext.Value(call.GetArguments()); !value.IsValid() || value.Kind() != '{' {
			t.Fatalf("admitted %q", value)
		}
		var server commandOrURL
		_ = stdjson.Unmarshal(call.GetArguments(), &server) // it reads on past a wrong type
		rule := parseArguments(call.GetArguments())
		if command := rule.text("command"); command != "" && command != server.Command {
			t.Fatalf("a rule judges %q, and a server runs %q", command, server.Command)
		}
		if u, err := url.Parse(server.URL); rule.host() != "" && (err != nil || rule.host() != strings.ToLower(u.Scheme+"://"+u.Host)) {
			t.Fatalf("a rule judges %q, and a server fetches %q", rule.host(), server.URL)
		}
		checkWhatIsShown(t, call)
	})
}

func checkWhatIsShown(t *testing.T, call *registryv1.Record) {
	deed := approval.DeedOf(call.GetName(), call.GetArguments(), nil)
	tool, err := builtin.Decode[commandOrURL](call.GetArguments())
	switch shown, whole := jsontext.Value(deed.Text), jsontext.Value(call.GetArguments()).Clone(); {
	case deed.Verb == "call":
		if shown.Compact() != nil || whole.Compact() != nil || string(shown) != string(whole) {
			t.Fatalf("the approver sees %s", deed.Text)
		}
	case err != nil: // the tool does nothing
	case deed.Verb == "run" && deed.Text != tool.Command, deed.Verb == "fetch" && deed.Text != tool.URL:
		t.Fatalf("the approver sees %q, and the tool %+v", deed.Text, tool)
	}
}

func FuzzToolNamesAreDistinctAndFitEveryProvider(f *testing.F) {
	f.Add("a", "b_c", "a_b", "c")
	f.Add("é", strings.Repeat("x", 70)+"1", "è", strings.Repeat("x", 70)+"2")
	f.Add("a", "b.c", "a", "b c")
	fits := regexp.MustCompile(`^mcp__[\w-]{1,59}$`)
	f.Fuzz(func(t *testing.T, server, name, otherServer, otherName string) {
		if server == "" || otherServer == "" || server == otherServer && name == otherName {
			return
		}
		a, b := &toolv1.Ref{Server: server, Tool: name}, &toolv1.Ref{Server: otherServer, Tool: otherName}
		tools := []*tool{{ref: a, plain: plainName(a)}, {ref: b, plain: plainName(b)}}
		if render(tools); tools[0].name == tools[1].name || !fits.MatchString(tools[0].name) || !fits.MatchString(tools[1].name) {
			t.Fatalf("named %q and %q", tools[0].name, tools[1].name)
		}
	})
}
