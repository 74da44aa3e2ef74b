// Package scenarios tests Parley as its users meet it: the real binary, its
// commands and its door, with a fake model and a fake tool.
package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// world is a stack whose default model is a strict fake.
type world struct {
	*harness.Stack
	t     *testing.T
	model *modeltest.Server
	tool  *harness.Tool
}

type options struct {
	mode   harness.Mode
	script func(modeltest.Request) modeltest.Reply
	answer func(http.ResponseWriter, *http.Request, harness.ToolCall)
	config string
	agents map[string]string
}

func start(t *testing.T, o options) *world {
	t.Parallel()
	if o.mode == "" {
		o.mode = harness.Single
	}
	if o.script == nil {
		o.script = obey
	}
	w := &world{t: t, model: modeltest.New(t, o.script), Stack: harness.New(t, o.mode)}
	w.tool = w.UseTool(o.answer)
	w.configure(o.config)
	for name, file := range o.agents {
		w.agent(name, file)
	}
	w.Start()
	return w
}

func (w *world) configure(yaml string) {
	w.Write("config.yaml", harness.ModelsYAML(w.model, "anthropic")+yaml)
}

func (w *world) agent(name, file string) { w.Write("agents/"+name+"/agent.json5", file) }

// obey calls each `tool {json}` line of the message, and then replies with the
// results. Given no such line, it replies with every user message that it sees.
func obey(req modeltest.Request) (reply modeltest.Reply) {
	var texts []string
	if req.Last().Role == modeltest.Tool {
		for i := len(req.Messages) - 1; req.Messages[i].Role == modeltest.Tool; i-- {
			texts = append([]string{req.Messages[i].Text}, texts...)
		}
		return modeltest.Reply{Text: strings.Join(texts, " | ")}
	}
	for line := range strings.Lines(req.Last().Text) {
		if name, arguments, ok := strings.Cut(strings.TrimSpace(line), " {"); ok {
			reply.Calls = append(reply.Calls, modeltest.Call{Name: name, Arguments: "{" + arguments})
		}
	}
	for _, m := range req.Messages {
		if m.Role == modeltest.User && len(reply.Calls) == 0 {
			texts = append(texts, m.Text)
			reply.Text = "heard " + strings.Join(texts, ", ")
		}
	}
	return reply
}

func call(tool, arguments string) string { return tool + " " + arguments + "\n" }

func talk(agent, message string) string {
	return call("talk_to_agent", fmt.Sprintf(`{"agent":%q,"message":%q}`, agent, message))
}

type approval struct {
	ID        string         `json:"id"`
	Kind      string         `json:"kind"`
	Tool      string         `json:"tool"`
	Agent     string         `json:"agent"`
	Caller    string         `json:"caller"`
	Arguments jsontext.Value `json:"arguments"`
}

func (w *world) inbox() []approval { return harness.List[approval](w.Stack, "approvals", "list") }

// awaited returns the one thing that waits for a person, once there is one.
func (w *world) awaited() approval {
	w.t.Helper()
	var inbox []approval
	harness.Eventually(w.t, "something waits", func() bool { inbox = w.inbox(); return len(inbox) > 0 })
	if len(inbox) != 1 {
		w.t.Fatalf("several things wait: %v", inbox)
	}
	return inbox[0]
}

type record struct {
	Action    string         `json:"action"`
	Caller    string         `json:"caller"`
	Target    string         `json:"target"`
	Outcome   string         `json:"outcome"`
	Arguments jsontext.Value `json:"arguments"`
}

// audited waits for n records of an action, and fails on more.
func (w *world) audited(action string, n int) (records []record) {
	w.t.Helper()
	harness.Eventually(w.t, fmt.Sprint(n, " of ", action, " are audited"), func() bool {
		records = harness.List[record](w.Stack, "audit", "list", "--action", action)
		return len(records) >= n
	})
	equal(w.t, len(records), n)
	return records
}

// fails runs a command that must fail and say want.
func (w *world) fails(want string, args ...string) {
	w.t.Helper()
	if result := w.Run(args...); result.Code == 0 || result.Stdout != "" || !strings.Contains(result.Stderr, want) {
		w.t.Fatalf("%v gave %+v, want a failure that says %q", args, result, want)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %.500v, want %.500v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("want %q in:\n%.2000s", want, text)
	}
}
