//go:build interop

package interop

import (
	"fmt"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/pkg/oauthwire/signintest"
	"github.com/parley-agents/parley/scripts/e2e/browser"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
	"github.com/parley-agents/parley/scripts/e2e/interop/scenario"
)

// publishAssistant opens both doors to an agent that answers with a thread's first message and its last.
func publishAssistant(t *testing.T, moreAccess string) *harness.Stack {
	model := modeltest.New(t, func(req modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Text: "from " + req.Messages[0].Text + " to " + req.Last().Text}
	})
	s := harness.New(t, harness.Single)
	s.Write("config.yaml", harness.ModelsYAML(model, "anthropic")+"external_access: {mcp: {enabled: true}, a2a: {enabled: true}, "+moreAccess+"}")
	s.Write("agents/assistant/agent.json5", `{external_access: {mcp: true, a2a: true, description: "Answers"}}`)
	return s.Start()
}

// allow opens the link that a client prints, and presses Allow.
func allow(t *testing.T, b *browser.Browser, client *harness.Process, name string) {
	t.Helper()
	b.Open(client.Await(regexp.MustCompile(`(http://[\w.:]+/oauth/authorize\?[[:graph:]]+)[^[:graph:]]`)))
	b.WaitFor(name)
	b.Click("Allow")
}

func TestTheTypeScriptClientsSignInFromTheAddressAlone(t *testing.T) {
	s := publishAssistant(t, "")
	b := browser.StartAs(t, dashboardtest.Admin(t, s))
	signIn := func(protocol, address string) string {
		client := harness.Spawn(t, exec.Command("node", scenario.Path("interop", "signin.mjs"), protocol, address))
		allow(t, b, client, "TypeScript SDK")
		return client.Output()
	}
	for _, address := range []string{s.URL + "/api/mcp", strings.Replace(s.URL, "127.0.0.1", "localhost", 1) + "/mcp"} {
		expect(t, signIn("mcp", address), "asked: from hello to hello\nrotated: true\nasked: from ", " to again")
	}
	expect(t, signIn("a2a", s.URL+"/api/a2a/agents/assistant"), "asked: from hello to hello\nscope: agent:assistant")
}

func TestTokensOfARealIdentityProvider(t *testing.T) {
	address, port := freePort(t)
	issuer := "http://" + address
	serve(t, exec.Command("node", scenario.Path("interop", "idp.mjs"), port, "helpdesk", "reports"), address)
	s := publishAssistant(t, fmt.Sprintf(`oauth: {enabled: false}, jwt: {issuer: %q, jwks_url: "%[1]s/jwks"}`, issuer))
	ask := func(client, resource, scope, message string) string {
		c := signintest.New(t, issuer)
		c.ID, c.Secret = client, client
		tokens := c.Post("/token", url.Values{"grant_type": {"client_credentials"}, "resource": {resource}, "scope": {scope}})
		expect(t, tokens.Body, `"access_token":"ey`)
		return sdkCall(t, s.URL, tokens.Access, "ask_assistant", fmt.Sprintf(`{"message":%q,"thread_id":"t"}`, message))
	}
	expect(t, ask("helpdesk", s.URL+"/api/mcp", "agent:assistant", "one"), "from one to one")
	expect(t, ask("reports", s.URL, "agents:*", "two"), "from two to two")
	expect(t, ask("helpdesk", s.URL, "agents:*", "three"), "from one to three")
	expect(t, ask("helpdesk", "https://elsewhere.example", "agents:*", "four"), `"status":401`)
}
