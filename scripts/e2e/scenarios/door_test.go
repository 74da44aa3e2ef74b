package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const doorOpen = "external_access: {mcp: {enabled: true}}"

func published(extra string, tools ...string) string {
	return fmt.Sprintf(`{description: "private words", external_access: {mcp: true, description: "public words", tools: ["%s"]}, %s}`,
		strings.Join(tools, `","`), extra)
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

type outsider struct{ *mcp.ClientSession }

func (w *world) connect(token string) outsider {
	w.t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(w.t.Context(),
		&mcp.StreamableClientTransport{Endpoint: w.URL + "/api/mcp", HTTPClient: &http.Client{Transport: bearer(token)}}, nil)
	equal(w.t, err, nil)
	w.t.Cleanup(func() { session.Close() })
	return outsider{session}
}

// ask returns the reply, or the error's text.
func (o outsider) ask(agent, thread, message string) string {
	result, err := o.CallTool(context.Background(), &mcp.CallToolParams{Name: "ask_" + agent, Arguments: map[string]string{"message": message, "thread_id": thread}})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func (o outsider) askLater(agent, message string) <-chan string {
	reply := make(chan string, 1)
	go func() { reply <- o.ask(agent, "", message) }()
	return reply
}

func (w *world) post(token, body string, headers ...string) string {
	w.t.Helper()
	return w.request(http.MethodPost, "/mcp", token, body, headers...)
}

// request returns the status, the headers that explain a refusal, and the body.
func (w *world) request(method, path, token, body string, headers ...string) string {
	w.t.Helper()
	req, err := http.NewRequestWithContext(w.t.Context(), method, w.URL+path, strings.NewReader(body))
	equal(w.t, err, nil)
	headers = append([]string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream", "Authorization", "Bearer " + token}, headers...)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	resp, err := http.DefaultClient.Do(req)
	equal(w.t, err, nil)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	equal(w.t, err, nil)
	answer := fmt.Sprint(resp.StatusCode, " ")
	for _, name := range []string{"Www-Authenticate", "Retry-After"} {
		if value := resp.Header.Get(name); value != "" {
			answer += name + ": " + value + " "
		}
	}
	return answer + string(text)
}

const listAgents = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"parley_list_agents"}}`

func TestTheDoorOpensStepByStep(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := start(t, options{mode: mode, agents: map[string]string{"other": published("", "*")}})
		token := w.Must("tokens", "mint", "--label", "partner", "--agent", "assistant")
		contains(t, w.post(token, listAgents), "404 ")
		w.Must("doors", "open", "mcp")
		for _, bad := range []string{"", token + "x", w.OwnerToken()} {
			contains(t, w.post(bad, listAgents), "401 ")
		}
		contains(t, w.post(token, listAgents), `{"agents":[]}`)
		contains(t, w.connect(token).ask("assistant", "", "hi"), "unknown tool")

		w.Must("agents", "publish", "assistant", "--mcp", "--description", "Helps", "--tool", harness.Look)
		w.Must("tools", "list")
		client := w.connect(token)
		tools, err := client.ListTools(t.Context(), nil)
		equal(t, err, nil)
		equal(t, fmt.Sprint(len(tools.Tools), tools.Tools[0].Name), "2ask_assistant")
		equal(t, client.ask("assistant", "", call(harness.Look, `{}`)), "did {}")
		equal(t, strings.Join(w.model.Requests()[0].Tools, " "), harness.Look)
		contains(t, client.ask("assistant", "", call(harness.Change, `{}`)), "no tool named")
		contains(t, client.ask("other", "", "hi"), "unknown tool")

		twin := w.connect(w.Must("tokens", "mint", "--label", "partner", "--all-agents"))
		equal(t, client.ask("assistant", "t", "one"), "heard one")
		equal(t, twin.ask("assistant", "t", "two"), "heard two")
		equal(t, client.ask("assistant", "t", "three"), "heard one, three")
		contains(t, w.Must("threads", "list"), "mcp::partner::t")

		w.Env = append(w.Env, "PARLEY_URL="+w.URL)
		cmd := w.Command("approvals", "list")
		cmd.Env = append(cmd.Env, "PARLEY_TOKEN="+token)
		contains(t, harness.Spawn(t, cmd).Wait().Stderr, "this token is for the doors")
	})
}

func TestTheDoorRefusesBadRequests(t *testing.T) {
	w := start(t, options{config: doorOpen, agents: map[string]string{"assistant": published("", "*")}})
	token := w.Must("tokens", "mint", "--label", "partner", "--all-agents")
	ask := func(arguments string) string {
		return `{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"ask_assistant","arguments":` + arguments + `}}`
	}
	stateless := strings.Replace(listAgents, `"name"`,
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}},"name"`, 1)
	for _, test := range []struct {
		want, body string
		headers    []string
	}{
		{"403 ", listAgents, []string{"Host", "elsewhere.example"}},
		{"403 ", listAgents, []string{"Origin", "https://elsewhere.example"}},
		{"-32700", `{"jsonrpc":`, nil},
		{"-32700", ask(`{"message":"a","m\u0065ssage":"b"}`), nil},
		{"-32600", "[" + listAgents + "]", nil},
		{"-32022", listAgents, []string{"Mcp-Protocol-Version", "1999-01-01"}},
		{"-32020", stateless, []string{"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "ask_assistant"}},
		{`"isError":true`, ask(`{"message":7}`), nil},
		{"no control characters", ask(`{"message":"hi","thread_id":"a\nb"}`), nil},
		{"413 ", ask(`{"message":"` + strings.Repeat("x", 17<<20) + `"}`), []string{"Expect", "100-continue"}},
		{"heard hi", ask(`{"message":"hi","thread_id":"a.b * > ü"}`), nil},
	} {
		contains(t, w.post(token, test.body, test.headers...), test.want)
	}
	equal(t, strings.Contains(w.post(token, listAgents), "private words"), false)
}

func TestAnOutsideTurnStaysOne(t *testing.T) {
	trusted := `security: {profile: "trusted"}, `
	w := start(t, options{config: doorOpen, agents: map[string]string{
		"front":  published(trusted+`org: {output_agents: ["back"]}`, "talk_to_agent", harness.Change),
		"back":   `{` + trusted + `external_access: {tools: ["*_change"]}}`,
		"open":   published("", "talk_to_agent"),
		"broken": published(`model: "openai-chat-fake:m"`, "*"),
	}, script: func(req modeltest.Request) modeltest.Reply {
		if req.API == "openai-chat" {
			return modeltest.Reply{Status: http.StatusBadRequest, Text: "internal detail"}
		}
		return obey(req)
	}})
	w.Must("tools", "list")
	client := w.connect(w.Must("tokens", "mint", "--label", "partner", "--all-agents"))

	reply := client.askLater("front", talk("back", call(harness.Change, `{}`)))
	w.Must("approvals", "approve", w.awaited().ID, "--always")
	equal(t, <-reply, "did {}")
	equal(t, client.ask("front", "", talk("back", call(harness.Change, `{}`))), "did {}")
	contains(t, client.ask("front", "", talk("back", call(harness.Look, `{}`))), "no tool named")
	contains(t, client.ask("open", "", talk("back", "hi")), "that you may talk to")
	for _, text := range []string{client.ask("broken", "", "hi"), client.ask("open", "", talk("broken", "hi"))} {
		contains(t, text, "could not finish")
		equal(t, strings.Contains(text, "internal detail"), false)
	}

	// The rule is for the first token alone, and an approval does not outlive its credential.
	reply = w.connect(w.Must("tokens", "mint", "--label", "twin", "--all-agents")).askLater("front", talk("back", call(harness.Change, `{}`)))
	w.awaited()
	for _, token := range harness.List[approval](w.Stack, "tokens", "list") {
		w.Must("tokens", "revoke", token.ID)
	}
	contains(t, <-reply, "Unauthorized")
	equal(t, len(w.inbox()), 0)
	w.audited("tool.refused", 2)
	equal(t, len(w.tool.Calls()), 2)
}
