// Package trail tests the Audit and Agent to Agent pages.
package trail

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// world is a stack whose agent support is published, and is also the
// assistant's remote agent acme.
type world struct {
	*harness.Stack
	t     *testing.T
	admin *dashboardtest.Client
	token string
}

func start(t *testing.T, mode harness.Mode) *world {
	t.Parallel()
	s := harness.New(t, mode)
	s.UseTool(nil)
	s.Write("config.yaml", harness.ModelsYAML(modeltest.New(t, obey), "anthropic")+
		"external_access: {mcp: {enabled: true}, a2a: {enabled: true}, rate_limit: {per_minute: 0}}\n")
	s.Write("agents/support/agent.json5", `{external_access: {mcp: true, a2a: true, description: "Answers"}}`)
	s.Start()
	w := &world{s, t, dashboardtest.Admin(t, s), s.Must("tokens", "mint", "--label", "shop", "--agent", "support")}
	s.Pipe(w.token, "vault", "set", "ACME")
	s.Write("agents/assistant/agent.json5", fmt.Sprintf(`{security: {profile: "trusted"},
		remote_agents: [{name: "acme", url: %q, allow_insecure_http: true, auth: "bearer", credential: "${vault:ACME}"}]}`, s.URL+"/api/a2a/agents/support"))
	harness.Eventually(t, "the assistant can reach acme", func() bool { return strings.Contains(s.Must("tools", "list"), "a2a_send_message") })
	return w
}

// obey calls the tool that a message such as `tool {json}` names, and repeats any other message.
func obey(req modeltest.Request) modeltest.Reply {
	last := req.Last()
	if name, arguments, ok := strings.Cut(last.Text, " {"); ok && last.Role == modeltest.User {
		return modeltest.Reply{Calls: []modeltest.Call{{Name: name, Arguments: "{" + arguments}}}
	}
	return modeltest.Reply{Text: "Noted: " + last.Text}
}

func (w *world) tell(tool, agent, message string) {
	w.t.Helper()
	if reply := w.Must("ask", "--thread", "work", fmt.Sprintf(`%s {"agent":%q,"message":%q}`, tool, agent, message)); strings.Count(reply, "Noted: ") != 2 {
		w.t.Fatalf("%s did not answer: %s", agent, reply)
	}
}

func (w *world) askOverMCP(thread, message string) {
	w.t.Helper()
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ask_support","arguments":{"thread_id":%q,"message":%q}}}`, thread, message)
	req, _ := http.NewRequestWithContext(w.t.Context(), http.MethodPost, w.URL+"/api/mcp", strings.NewReader(body))
	req.Header = http.Header{"Authorization": {"Bearer " + w.token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		w.t.Fatal(err)
	}
	defer resp.Body.Close()
	if reply, _ := io.ReadAll(resp.Body); !strings.Contains(string(reply), "Noted") {
		w.t.Fatalf("the door answered %s", reply)
	}
}

// settle waits for n records of an action. Those of outcomes are stored a moment after the fact.
func (w *world) settle(action string, n int) {
	harness.Eventually(w.t, action+" is audited", func() bool {
		return len(harness.List[struct{}](w.Stack, "audit", "list", "--action", action)) >= n
	})
}

// links returns the addresses of a page's links that match pattern.
func links(page *dashboardtest.Page, pattern string) (addresses []string) {
	for _, match := range regexp.MustCompile(`href="(`+pattern+`)"`).FindAllStringSubmatch(page.Body, -1) {
		addresses = append(addresses, html.UnescapeString(match[1]))
	}
	return addresses
}

// only opens a page's one link that matches pattern.
func (w *world) only(page *dashboardtest.Page, pattern string) *dashboardtest.Page {
	w.t.Helper()
	found := links(page, pattern)
	if len(found) != 1 {
		w.t.Fatalf("links like %s: %v in %s", pattern, found, page.Text())
	}
	return w.admin.Get(found[0])
}
