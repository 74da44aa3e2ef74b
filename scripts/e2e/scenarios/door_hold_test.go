package scenarios

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestACallerWhoIsToldToComeBackLosesNothing(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := start(t, options{
			mode: mode, config: "external_access: {mcp: {enabled: true}, hold_seconds: 0.5}",
			agents: map[string]string{"assistant": published("", "*")},
		})
		w.Must("tools", "list")
		client, message := w.connect(w.Must("tokens", "mint", "--label", "partner", "--all-agents")), call(harness.Change, `{}`)
		threadOf := func(text string) string {
			contains(t, text, "Nothing is lost")
			return regexp.MustCompile(`"thread_id": "(\w+)"`).FindStringSubmatch(text)[1]
		}
		collect := func(thread, message string) (text string) {
			harness.Eventually(t, "the reply comes", func() bool {
				text = client.ask("assistant", thread, message)
				return !strings.Contains(text, "Nothing is lost")
			})
			return text
		}

		thread := threadOf(client.ask("assistant", "", message))
		id := w.awaited().ID
		w.Crash()
		for _, again := range [][2]string{{"", message}, {thread, message}, {thread, ""}} {
			equal(t, threadOf(client.ask("assistant", again[0], again[1])), thread)
		}
		equal(t, w.awaited().ID, id)
		w.Must("approvals", "approve", id)
		equal(t, collect("", message), "did {}")
		equal(t, collect(thread, ""), "did {}")
		equal(t, len(w.tool.Calls()), 1)
		w.audited("conversation.message", 1)

		// Once the reply has been collected, the same words are a new request.
		equal(t, threadOf(client.ask("assistant", "", message)) == thread, false)
		contains(t, client.ask("assistant", "unused", ""), "no message to wait for")
	})
}

func TestACallerWhoAsksForProgressIsHeldUntilItsAgentIsWithdrawn(t *testing.T) {
	w := start(t, options{config: "external_access: {mcp: {enabled: true}, hold_seconds: 0.1}", agents: map[string]string{"assistant": published("", "*")}})
	w.Must("tools", "list")
	token, notes := w.Must("tokens", "mint", "--label", "partner", "--all-agents"), make(chan string, 100)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { notes <- req.Params.Message },
	}).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: w.URL + "/api/mcp", HTTPClient: &http.Client{Transport: bearer(token)}}, nil)
	equal(t, err, nil)
	defer session.Close()

	for want, decide := range map[string]func(){
		"did {}":              func() { w.Must("approvals", "approve", w.awaited().ID) },
		"no longer available": func() { w.awaited(); w.Must("doors", "close", "mcp") },
	} {
		w.Must("doors", "open", "mcp")
		replies := make(chan string, 1)
		go func() {
			params := &mcp.CallToolParams{Name: "ask_assistant", Arguments: map[string]string{"message": call(harness.Change, `{}`), "thread_id": want}}
			params.SetProgressToken("p")
			result, err := session.CallTool(t.Context(), params)
			if err != nil {
				replies <- err.Error()
				return
			}
			replies <- result.Content[0].(*mcp.TextContent).Text
		}()
		for note := ""; !strings.Contains(note, "approval"); note = <-notes {
			equal(t, strings.Contains(note, harness.Change), false)
		}
		decide()
		contains(t, <-replies, want)
		for _, left := range w.inbox() {
			w.Must("approvals", "reject", left.ID)
		}
	}
}

func TestEachPrincipalHasItsOwnLimits(t *testing.T) {
	asked, release := make(chan struct{}), make(chan struct{})
	w := start(t, options{
		config: "external_access: {mcp: {enabled: true}, rate_limit: {per_minute: 3, concurrent: 1}}",
		agents: map[string]string{"assistant": published("", "*")},
		script: func(modeltest.Request) modeltest.Reply {
			close(asked)
			return modeltest.Reply{Text: "ok", Hold: release}
		},
	})
	first, second := w.Must("tokens", "mint", "--label", "a", "--all-agents"), w.Must("tokens", "mint", "--label", "a", "--all-agents")
	held := make(chan string)
	go func() {
		held <- w.post(first, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ask_assistant","arguments":{"message":"hi"}}}`)
	}()
	<-asked
	contains(t, w.post(first, listAgents), "1 calls at once")
	for range 3 {
		contains(t, w.post(second, listAgents), "200 ")
	}
	contains(t, w.post(second, listAgents), "429 Retry-After: 20 ")
	close(release)
	contains(t, <-held, "200 ")
	contains(t, w.post(first, strings.Repeat("[", 200)), "nests more than 128")
}

func TestA401PointsToTheResourceMetadata(t *testing.T) {
	w := start(t, options{config: doorOpen + "\npublic_url: https://agents.example.com\ntrusted_proxies: [127.0.0.0/8]"})
	const metadata = "/.well-known/oauth-protected-resource/mcp"
	contains(t, w.post("", listAgents), fmt.Sprintf(`401 Www-Authenticate: Bearer resource_metadata="https://agents.example.com%s"`, metadata))
	contains(t, w.request(http.MethodGet, metadata, "", ""), `"resource":"https://agents.example.com/mcp"`)
	contains(t, w.post("", listAgents, "Host", "backend", "X-Forwarded-Host", "agents.example.com"), "401 ")
	contains(t, w.post("", listAgents, "X-Forwarded-Host", "elsewhere.example"), "403 ")
	contains(t, w.post("", listAgents, "Origin", "http://localhost:3000"), "403 ")
	w.Must("doors", "close", "mcp")
	contains(t, w.request(http.MethodGet, metadata, "", ""), "404 ")
}
