package scenarios

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// stream makes call 7 with a progress token, and returns once an event has said want.
func (w *world) stream(token, params, want string) io.ReadCloser {
	w.t.Helper()
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{%s,"_meta":{"progressToken":7}}}`, params)
	req, err := http.NewRequestWithContext(w.t.Context(), http.MethodPost, w.URL+"/mcp", strings.NewReader(body))
	equal(w.t, err, nil)
	resp, err := bearer(token).RoundTrip(req)
	equal(w.t, err, nil)
	w.t.Cleanup(func() { resp.Body.Close() })
	for lines := bufio.NewScanner(resp.Body); !strings.Contains(lines.Text(), want); {
		equal(w.t, lines.Scan(), true)
	}
	return resp.Body
}

// The TypeScript SDK gives up on a call in this way, and leaves its stream open.
func TestACancelledCallKeepsItsResultForTheNextTry(t *testing.T) {
	w := start(t, options{mode: harness.Split, config: republishing("fake", ""), agents: map[string]string{"assistant": published("", "*")}})
	w.Must("tools", "list")
	token := w.Must("tokens", "mint", "--label", "partner", "--all-agents", "--server", "fake")
	replica, address := *w, harness.FreeAddress(t)
	stack := *w.Stack
	stack.URL, stack.Env = "http://"+address, append(stack.Env, "PARLEY_LISTEN="+address)
	replica.Stack = &stack
	replica.Launch(rpc.Gateway)
	replica.AwaitReady()

	for i, params := range []string{
		fmt.Sprintf(`"name":%q,"arguments":{}`, harness.Change),
		fmt.Sprintf(`"name":"ask_assistant","arguments":{"message":%q}`, call(harness.Change, `{}`)),
	} {
		abandoned := w.stream(token, params, "approval")
		contains(t, replica.post(token, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`), "202 ")
		w.Must("approvals", "approve", w.awaited().ID)
		rest, _ := io.ReadAll(abandoned)
		contains(t, string(rest), "Nothing is lost")
		contains(t, w.rpc(token, "tools/call", "{"+params+"}"), "did {}")
		equal(t, len(w.tool.Calls()), i+1)
	}
}

func TestAMessageWhoseConnectionBrokeIsJoined(t *testing.T) {
	release := make(chan struct{})
	w := start(t, options{config: doorOpen, agents: map[string]string{"assistant": published("", "*")}, script: func(modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Text: "once", Hold: release}
	}})
	token := w.Must("tokens", "mint", "--label", "partner", "--all-agents")
	const params = `"name":"ask_assistant","arguments":{"message":"hi"}`
	equal(t, w.stream(token, params, "working").Close(), nil)
	contains(t, w.Must("threads", "list"), "mcp::partner::")
	again := w.stream(token, params, "working")
	close(release)
	rest, _ := io.ReadAll(again)
	contains(t, string(rest), "once")
	equal(t, len(w.model.Requests()), 1)
}

func TestTheSameWordsAreANewMessageOnceTheThreadHasMovedOn(t *testing.T) {
	w := start(t, options{config: "external_access: {mcp: {enabled: true}, hold_seconds: 0.3}", agents: map[string]string{"assistant": published("", "*")}})
	w.Must("tools", "list")
	client, message := w.connect(w.Must("tokens", "mint", "--label", "partner", "--all-agents")), call(harness.Change, `{}`)
	ask := func(text string) func() string { return func() string { return client.ask("assistant", "t", text) } }
	for round := range 2 {
		contains(t, ask(message)(), "Nothing is lost")
		contains(t, ask(message)(), "Nothing is lost")
		w.Must("approvals", "approve", w.awaited().ID)
		contains(t, w.collected(ask("any news?")), "heard")
		equal(t, len(w.tool.Calls()), round+1)
	}
}

func TestA2AHeedsEveryPartOfARequestOrRefusesIt(t *testing.T) {
	w := start(t, options{config: a2aOpen, agents: map[string]string{"assistant": onA2A("", "*")}})
	token, address := w.partnerToken(), a2aPath+"assistant"
	for _, context := range []string{"a", "b"} {
		contains(t, w.a2aCall(token, "assistant", "SendMessage", messageOf(context, `{"text":"hi"}`)), "heard hi")
	}
	twice := messageOf("", `{"text":"one","text":"two"}`)
	contains(t, w.a2aCall(token, "assistant", "SendMessage", twice), "-32600")
	contains(t, w.request(http.MethodPost, address+"/message:send", token, twice), "400 ")
	contains(t, w.request(http.MethodGet, address+"/tasks?context_id=a", token, ""), `"totalSize":1`)
	contains(t, w.request(http.MethodPost, address, token, `{"jsonrpc":"2.0","id":1,"method":"ListTasks"}`, "A2A-Version", "1.0"), `"totalSize":2`)
}
