package approval

import (
	"fmt"
	"testing"

	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/turn"
)

func TestAlwaysIsNarrow(t *testing.T) {
	for command, prefix := range map[string]string{
		"go test ./... 2>&1": "go test", "git diff && git diff --stat": "git diff", "python -m pytest -x": "python -m pytest",
		"rm -rf x": "", "python x.py": "", "bash -c ls": "", "go run .": "", "sudo ls": "", "git push": "",
		"go test; rm x": "", "ls $(rm x)": "", "cat a > b": "", "": "",
	} {
		rule, _ := Narrowest(&registryv1.Record{Name: "bash", Arguments: fmt.Appendf(nil, `{"command":%q}`, command)})
		if exact := len(rule.GetArguments()) == 1; rule.GetCommandPrefix() != prefix || exact != (prefix == "") {
			t.Errorf("%q gets the rule %v", command, rule)
		}
	}
	if rule, _ := Narrowest(&registryv1.Record{Name: "web_fetch", Arguments: []byte(`{"url":"https://a.test/x"}`)}); !rule.GetSameHost() {
		t.Errorf("web_fetch gets the rule %v", rule)
	}
}

func TestAPeersCallHoldsUpEveryThreadOnItsWay(t *testing.T) {
	front := turn.ThreadKey("front", "user:a", "t")
	middle := turn.ThreadKey("middle", "user:a", turn.PeerThread("front", front))
	back := turn.ThreadKey("back", "user:a", turn.PeerThread("middle", middle))
	call := &registryv1.Record{
		Caller: &callerv1.Caller{Principal: "user:a", Via: []string{"front", "middle"}}, Origin: &toolv1.Origin{Agent: "back", ThreadKey: back},
	}
	for key, want := range map[string]bool{front: true, middle: true, back: true, turn.ThreadKey("front", "user:a", "other"): false} {
		if HoldsUp(call, key) != want {
			t.Errorf("HoldsUp(%s) is %v", key, !want)
		}
	}
}

func TestAnAnswerKeepsItsTypeAndItsDigits(t *testing.T) {
	for _, test := range []struct {
		field      Field
		text, want string
		ok         bool
	}{
		{Field{Type: "integer"}, " 9007199254740993 ", "9007199254740993", true},
		{Field{Type: "integer"}, "1.5", "", false},
		{Field{Type: "number"}, `"3"`, "", false},
		{Field{Type: "string"}, `a", "b": "c`, `"a\", \"b\": \"c"`, true},
		{Field{Type: "boolean"}, "No", "false", true},
		{Field{Type: "string", Required: true}, "", "", false},
		{Field{Type: "string", Required: true, Default: []byte(`"x"`)}, "", `"x"`, true},
	} {
		if got, ok := test.field.Parse(test.text); ok != test.ok || ok && string(got) != test.want {
			t.Errorf("%q as %s is %s, %v", test.text, test.field.Type, got, ok)
		}
	}
}
