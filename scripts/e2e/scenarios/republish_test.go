package scenarios

import (
	"context"
	stdjson "encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func republishing(servers, more string) string {
	return fmt.Sprintf("external_access: {mcp: {enabled: true}, rate_limit: {per_minute: 0}, servers: [%s], %s}", servers, more)
}

// serverToken mints a token for servers, once they have started.
func (w *world) serverToken(servers string) string {
	w.Must("tools", "list")
	return w.Must("tokens", "mint", "--label", "partner", "--server", servers)
}

// addServer puts another entry into mcp.json.
func (w *world) addServer(name, entry string) {
	file, err := os.ReadFile(filepath.Join(w.Home, "mcp.json"))
	equal(w.t, err, nil)
	w.Write("mcp.json", strings.Replace(string(file), `"mcpServers": {`, fmt.Sprintf(`"mcpServers": {%q: %s, `, name, entry), 1))
}

func (w *world) rpc(token, method, params string) string {
	return w.post(token, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
}

func (w *world) relay(token, tool, arguments string) string {
	return w.rpc(token, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}

// relayStateless calls a tool on 2026-07-28, as a client that can be asked.
func (w *world) relayStateless(token, tool, params string) string {
	const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,%s,"_meta":{` +
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{},"roots":{}}}}}`
	return w.post(token, fmt.Sprintf(body, tool, params), "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", tool)
}

// collected repeats a call for as long as it is told to.
func (w *world) collected(call func() string) (answer string) {
	harness.Eventually(w.t, "the result comes", func() bool { answer = call(); return !strings.Contains(answer, "Nothing is lost") })
	return answer
}

func later(call func() string) <-chan string {
	answer := make(chan string, 1)
	go func() { defer close(answer); answer <- call() }()
	return answer
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		if strings.Contains(text, s) {
			t.Fatalf("found %q in:\n%.2000s", s, text)
		}
	}
}

// library is a remote server with a prompt, a resource, a tool that echoes and
// one that asks. It counts the answers that it acts on.
func library(t *testing.T, name string, answers *atomic.Int32) (entry string) {
	server := mcp.NewServer(&mcp.Implementation{Name: name, Version: "1"}, nil)
	server.AddPrompt(&mcp.Prompt{Name: "greet"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "prompt of " + name}}}}, nil
	})
	server.AddResource(&mcp.Resource{Name: name, URI: "doc://" + name}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: "doc://" + name, Text: "text of " + name}}}, nil
	})
	schema := stdjson.RawMessage(`{"type":"object","x-limit":9007199254740993}`)
	server.AddTool(&mcp.Tool{Name: "echo", Title: "Echo", InputSchema: schema, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{StructuredContent: req.Params.Arguments, Meta: mcp.Meta{"own": "mark"}}, nil
		})
	server.AddTool(&mcp.Tool{Name: "confirm", InputSchema: schema}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		answer, ok := req.Params.InputResponses["sure"].(*mcp.ElicitResult)
		if !ok {
			question := &mcp.ElicitParams{Message: "Sure?", RequestedSchema: stdjson.RawMessage(`{"type":"object","properties":{}}`)}
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"sure": question}, RequestState: "inner-state"}, nil
		}
		answers.Add(1)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: answer.Action + " with " + req.Params.RequestState}}}, nil
	})
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(func() { remote.CloseClientConnections(); remote.Close() })
	return fmt.Sprintf(`{"url": %q}`, remote.URL)
}

func TestATokenReachesOnlyTheRepublishedServersThatItNames(t *testing.T) {
	w := start(t, options{config: republishing("fake", "")})
	for _, name := range []string{"a", "b", "unnamed", "unpublished"} {
		w.addServer(name, library(t, name, nil))
	}
	w.configure(republishing("fake, a, b, unnamed", ""))
	token := w.serverToken("fake,a,b,unpublished")

	tools := w.rpc(token, "tools/list", `{}`)
	for _, want := range []string{`"mcp__a_echo"`, `"title":"Echo"`, `9007199254740993`, `Asks the test to look."`, `change.\nA call may need the owner's approval`} {
		contains(t, tools, want)
	}
	lacks(t, tools, "unnamed", "unpublished", "read_file", "mcp_read_resource")
	for _, tool := range []string{"mcp__unnamed_echo", "mcp__unpublished_echo", "read_file", "bash", "talk_to_agent", "mcp_read_resource", "search_tools", "call_tool"} {
		contains(t, w.relay(token, tool, `{"name":"mcp__fake_look","path":".","query":"a"}`), "unknown tool")
	}
	contains(t, w.relay(w.Must("tokens", "mint", "--label", "partner", "--all-agents"), harness.Look, `{}`), "unknown tool")
	contains(t, w.relay(token, harness.Look, `[1]`), "must be a JSON object")
	contains(t, w.relay(token, harness.Look, `{"a":1,"a":2}`), "400 ")
	equal(t, len(w.tool.Calls()), 0)

	echoed := w.relay(token, "mcp__a_echo", `{"n":9007199254740993}`)
	contains(t, echoed, `"structuredContent":{"n":9007199254740993}`)
	contains(t, echoed, `"own":"mark"`)
	audited := w.audited("tool.call", 1)[0]
	equal(t, audited.Caller+" "+audited.Target, "mcp:partner mcp__a_echo")
	contains(t, string(audited.Arguments), "9007199254740993")
	contains(t, w.relay(token, harness.Look, "{\n\"big\":\n\""+strings.Repeat("x", 2<<20)+"end\"}"), "xend")

	listed := w.rpc(token, "resources/list", `{}`) + w.rpc(token, "prompts/list", `{}`)
	for _, want := range []string{"doc://a", "doc://b", `"a/greet"`, `"b/greet"`} {
		contains(t, listed, want)
	}
	lacks(t, listed, "unnamed", "unpublished")
	read := w.rpc(token, "resources/read", `{"uri":"doc://b"}`)
	contains(t, read, "text of b")
	lacks(t, read, `"public"`)
	contains(t, w.rpc(token, "prompts/get", `{"name":"b/greet"}`), "prompt of b")
	for _, name := range []string{"unnamed", "unpublished"} {
		contains(t, w.rpc(token, "resources/read", `{"uri":"doc://`+name+`"}`), `"error"`)
		contains(t, w.rpc(token, "prompts/get", `{"name":"`+name+`/greet"}`), "unknown prompt")
	}
}

func TestARepublishedCallWaitsOnceAndRunsOnce(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := start(t, options{mode: mode, config: republishing("fake", "hold_seconds: 0.3, security: {profile: trusted}")})
		token, other := w.serverToken("fake"), w.serverToken("fake")
		change := func() string { return w.relay(token, harness.Change, `{"a":1,"b":2}`) }
		contains(t, change(), "waits for the owner's approval")
		first := w.awaited()
		equal(t, first.Caller+" "+first.Tool+" "+first.Agent, "mcp:partner "+harness.Change+" ")
		contains(t, w.Must("approvals", "list"), "Called by mcp:partner")

		w.Crash()
		if mode == harness.Split {
			w.Launch(rpc.Registry)
		}
		contains(t, w.relay(token, harness.Change, `{ "b": 2, "a": 1 }`), "Nothing is lost")
		equal(t, w.awaited().ID, first.ID)
		w.Must("approvals", "approve", first.ID)
		contains(t, w.relay(other, harness.Change, `{"a":1,"b":2}`), "waits for the owner's approval")
		w.Must("approvals", "reject", w.awaited().ID)
		contains(t, w.collected(change), `did {`)
		contains(t, w.collected(func() string { return w.relay(other, harness.Change, `{"a":1,"b":2}`) }), "A person refused")
		equal(t, len(w.tool.Calls()), 1)

		// After delivery it is a new call. A rule covers it, and no other principal's.
		contains(t, change(), "waits for the owner's approval")
		w.fails("no thread", "approvals", "approve", w.awaited().ID, "--thread")
		w.Must("approvals", "approve", w.awaited().ID, "--always")
		contains(t, w.collected(change), `did {`)
		contains(t, change(), `did {`)
		equal(t, len(w.tool.Calls()), 3)
		contains(t, w.relay(other, harness.Change, `{}`), "waits for the owner's approval")
	})
}

func TestARepublishedCallsUnknownOutcomeIsNotSentAgain(t *testing.T) {
	w := start(t, options{
		config: republishing("fake", "hold_seconds: 0.3, security: {tools: {mcp__fake_shell: {approval: never}}}"),
		answer: func(w http.ResponseWriter, _ *http.Request, _ harness.ToolCall) { w.WriteHeader(http.StatusGone) },
	})
	token := w.serverToken("fake")
	change := func() string { return w.relay(token, harness.Change, `{}`) }
	change()
	w.Must("approvals", "approve", w.awaited().ID)
	harness.Eventually(t, "the caller is told", func() bool { return strings.Contains(change(), "outcome is unknown") })
	contains(t, change(), "Nothing is lost")
	equal(t, w.awaited().Kind, "unknown")
	w.Must("approvals", "settle", w.awaited().ID, "--done")
	contains(t, w.collected(change), "took effect")
	equal(t, len(w.tool.Calls()), 1)

	var lost string
	harness.Eventually(t, "the server is back", func() bool { lost = w.relay(token, harness.Shell, `{}`); return len(w.tool.Calls()) > 1 })
	contains(t, lost, "The outcome is unknown")
	lacks(t, lost, "faketool", "exit", "parley mcp", w.Home)
	equal(t, len(w.tool.Calls()), 2)
}

func TestWithdrawingEndsOpenRepublishedCalls(t *testing.T) {
	release := make(chan struct{})
	w := start(t, options{config: republishing("fake", ""), answer: func(w http.ResponseWriter, r *http.Request, _ harness.ToolCall) {
		select {
		case <-release:
			fmt.Fprint(w, "finished")
		case <-r.Context().Done():
		}
	}})
	w.addServer("a", library(t, "a", nil))
	w.configure(republishing("fake, a", ""))
	token := w.serverToken("fake,a")
	look := func() <-chan string {
		before, answer := len(w.tool.Calls()), later(func() string { return w.relay(token, harness.Look, `{}`) })
		harness.Eventually(t, "the call runs", func() bool { return len(w.tool.Calls()) > before })
		return answer
	}

	running, held := look(), later(func() string { return w.relay(token, "mcp__a_confirm", `{}`) })
	w.awaited()
	w.configure(republishing("fake", ""))
	contains(t, <-held, "no longer available")
	release <- struct{}{}
	contains(t, <-running, "finished")

	running = look()
	w.Must("tokens", "revoke", token)
	contains(t, <-running, "401 ")
}

func TestAServersQuestionGoesToTheCallerAndCannotBeBorrowed(t *testing.T) {
	const tool, yes = "mcp__a_confirm", `"inputResponses":{"sure":{"action":"accept","content":{}}}`
	var answers atomic.Int32
	w := start(t, options{config: republishing("fake", "")})
	w.addServer("a", library(t, "a", &answers))
	w.configure(republishing("a", ""))
	token, other := w.serverToken("a"), w.serverToken("a")

	asking := later(func() string { return w.relayStateless(token, tool, `"arguments":{"n":1}`) })
	w.Must("approvals", "approve", w.awaited().ID)
	question := <-asking
	contains(t, question, `"resultType":"input_required"`)
	contains(t, question, "Sure?")
	lacks(t, question, "inner-state")
	state := regexp.MustCompile(`"requestState":"\w+"`).FindString(question)

	for _, wrong := range [][2]string{{other, `"arguments":{"n":1},` + state}, {token, `"arguments":{"n":2},` + state}, {token, `"arguments":{"n":1},"requestState":"inner-state"`}} {
		contains(t, w.relayStateless(wrong[0], tool, wrong[1]+","+yes), "is not this call's")
	}
	for range 2 {
		contains(t, w.relayStateless(token, tool, `"arguments":{"n":1},`+state+","+yes), "accept with inner-state")
	}
	equal(t, answers.Load(), 1)

	older := later(func() string { return w.relay(token, tool, `{"n":1}`) })
	w.Must("approvals", "approve", w.awaited().ID)
	contains(t, <-older, "decline with inner-state")
}

func TestAChildServerIsNotGivenAnOutsideCallersRoots(t *testing.T) {
	w := start(t, options{config: republishing("fake", "")})
	program := harness.Binary(t, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
	w.addServer("a", fmt.Sprintf(`{"command": %q, "readOnly": ["*"]}`, program))
	w.configure(republishing("a", ""))
	answer := w.relayStateless(w.serverToken("a"), "mcp__a_test_input_required_result_list_roots", `"inputResponses":{"client_roots":{"roots":[{"uri":"file:///theirs"}]}}`)
	contains(t, answer, "Client exposed 0 root(s)")
}
