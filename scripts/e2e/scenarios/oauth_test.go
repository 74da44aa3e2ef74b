package scenarios

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	legacy "github.com/a2aproject/a2a-go/a2a"
	legacycard "github.com/a2aproject/a2a-go/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"

	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/oauthwire/signintest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const resourceMetadata = "/.well-known/oauth-protected-resource"

func bothDoors(more string) string {
	return "external_access: {mcp: {enabled: true}, a2a: {enabled: true}, " + more + "}\n"
}

func startOpen(t *testing.T, mode harness.Mode, more string) *world {
	const agent = `{external_access: {mcp: true, a2a: true, description: "Answers", tools: ["*"]}}`
	return start(t, options{mode: mode, config: bothDoors(more), agents: map[string]string{"assistant": agent, "billing": agent}})
}

type signInRow struct {
	ID       string `json:"id"`
	Code     string `json:"code"`
	Kind     string `json:"kind"`
	Use      string `json:"use"`
	ClientID string `json:"client_id"`
}

// signIn has the owner let c reach assistant, by the code that its page shows.
func (w *world) signIn(c *signintest.Client, resource string) signintest.Answer {
	id := c.Begin("resource", resource)
	w.Must("clients", "allow", harness.List[signInRow](w.Stack, "clients", "waiting")[0].Code, "--agent", "assistant")
	return c.Redeem(c.Resume(id).Param("code"))
}

func TestASignInHasItsOwnThreadsAtItsOwnDoor(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := startOpen(t, mode, "")
		c, namesake := signintest.Registered(t, w.URL, "Desk"), signintest.Registered(t, w.URL, "Desk")
		tokens, overA2A := w.signIn(c, w.URL+"/api/mcp"), w.signIn(c, w.URL+a2aPath+"assistant").Access
		equal(t, w.connect(tokens.Access).ask("assistant", "t", "one"), "heard one")
		equal(t, w.connect(c.Refresh(tokens.Refresh).Access).ask("assistant", "t", "two"), "heard one, two")
		equal(t, w.connect(w.signIn(namesake, "").Access).ask("assistant", "t", "three"), "heard three")
		equal(t, strings.Contains(w.post(tokens.Access, listAgents), "billing"), false)

		// Each refusal follows a call that put the token into the gateway's cache.
		contains(t, w.a2aCall(tokens.Access, "assistant", "ListTasks", "{}"), "401 ")
		contains(t, w.a2aCall(overA2A, "assistant", "ListTasks", "{}"), `"tasks":[]`)
		contains(t, w.a2aCall(overA2A, "billing", "ListTasks", "{}"), "401 ")
		contains(t, w.post(overA2A, listAgents), "401 ")
		asClient := w.Command("tokens", "list")
		asClient.Env = append(asClient.Env, "PARLEY_URL="+w.URL, "PARLEY_TOKEN="+tokens.Access)
		contains(t, harness.Spawn(t, asClient).Wait().Stderr, "another resource")

		listed := harness.List[signInRow](w.Stack, "tokens", "list")
		equal(t, fmt.Sprint(len(listed), listed[0].Kind, listed[0].Use, listed[1].Use, listed[1].ClientID), "6oauthrefreshaccess"+c.ID)
		contains(t, w.Must("tokens", "list"), "OAuth access")
		w.Must("clients", "forget", c.ID)
		equal(t, len(harness.List[signInRow](w.Stack, "tokens", "list")), 2)
		equal(t, fmt.Sprint(harness.List[signInRow](w.Stack, "clients", "list")), fmt.Sprint([]signInRow{{ID: namesake.ID}}))
		harness.Eventually(t, "the gateway's cache lets go", func() bool { return strings.HasPrefix(w.post(tokens.Access, listAgents), "401 ") })
		w.fails("no client has this id", "clients", "forget", c.ID)
	})
}

func TestDiscoveryFollowsWhatWasTypedAndWhatIsSwitchedOn(t *testing.T) {
	w := startOpen(t, harness.Single, "")
	c, typed := signintest.Registered(t, w.URL, "Desk"), strings.Replace(w.URL, "127.0.0.1", "localhost", 1)
	host := strings.TrimPrefix(typed, "http://")
	contains(t, w.post("", listAgents, "Host", host), `resource_metadata="`+typed+resourceMetadata+`/mcp"`)
	for _, path := range []string{"", "/mcp", "/api/mcp", "/api/mcp/", a2aPath + "assistant"} {
		described := c.Do(http.MethodGet, resourceMetadata+path, "", "Host", host).Body
		contains(t, described, `"resource":"`+typed+path+`"`)
		contains(t, described, `"authorization_servers":["`+w.URL+`"]`)
	}
	token := w.signIn(c, typed+"/mcp").Access
	contains(t, w.post(token, listAgents), "200 ")

	for path, allowed := range map[string]string{oauthwire.TokenPath: "*", oauthwire.RegisterPath: "*", "/api/mcp": typed, resourceMetadata: typed, oauthwire.AuthorizePath: ""} {
		equal(t, c.Do(http.MethodOptions, path, "", "Origin", typed).Header.Get("Access-Control-Allow-Origin"), allowed)
	}
	equal(t, c.Do(http.MethodOptions, "/api/mcp", "", "Origin", "https://elsewhere.example").Status, http.StatusForbidden)
	equal(t, c.Do(http.MethodGet, oauthwire.MetadataPath, "", "Origin", "https://elsewhere.example").Status, http.StatusOK)

	p := signintest.NewProvider(t)
	w.configure(bothDoors(fmt.Sprintf("oauth: {enabled: false}, jwt: {issuer: %q, jwks_url: %[1]q}", p.URL)))
	w.Must("status")
	contains(t, c.Get(resourceMetadata).Body, `"authorization_servers":["`+p.URL+`"]`)
	equal(t, c.Get(oauthwire.MetadataPath).Status, http.StatusNotFound)
	card, err := agentcard.DefaultResolver.Resolve(t.Context(), w.URL+a2aPath+"assistant")
	equal(t, err, nil)
	old, err := legacycard.DefaultResolver.Resolve(t.Context(), w.URL+a2aPath+"assistant")
	equal(t, err, nil)
	equal(t, card.SecuritySchemes["oauth"], nil)
	equal(t, card.SecuritySchemes["oidc"].(a2a.OpenIDConnectSecurityScheme).OpenIDConnectURL, p.URL+"/.well-known/openid-configuration")
	equal(t, old.SecuritySchemes["oidc"].(legacy.OpenIDConnectSecurityScheme).OpenIDConnectURL, p.URL+"/.well-known/openid-configuration")
}

func TestEachSubjectOfAnIdentityProviderHasItsOwnThreads(t *testing.T) {
	p := signintest.NewProvider(t)
	w := startOpen(t, harness.Single, fmt.Sprintf("jwt: {issuer: %q, jwks_url: %[1]q}", p.URL))
	as := func(subject string) string {
		return p.Token(w.URL, signintest.Claims{"sub": subject, "preferred_username": "support-lead", "scope": "agent:assistant"})
	}
	equal(t, w.connect(as("auth0|a.b *>")).ask("assistant", "t", "one"), "heard one")
	equal(t, w.connect(as("another")).ask("assistant", "t", "two"), "heard two")
	equal(t, w.connect(as("auth0|a.b *>")).ask("assistant", "t", "three"), "heard one, three")
	renamed := p.Token(w.URL, signintest.Claims{"sub": "another", "preferred_username": "billing-lead"})
	equal(t, w.connect(renamed).ask("assistant", "t", "four"), "heard two, four")
	contains(t, w.a2aCall(as("another"), "billing", "ListTasks", "{}"), `error="insufficient_scope"`)
	contains(t, w.post(p.Token("https://elsewhere.example", nil), listAgents), "its aud does not name what was called")

	w.Must("tools", "list")
	reply := w.connect(as("another")).askLater("assistant", call(harness.Change, "{}"))
	w.Must("approvals", "approve", w.awaited().ID)
	equal(t, <-reply, "did {}")
}

func TestTheWebhookHearsOfARequestToSignIn(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		bodies := make(chan string, 1)
		hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			bodies <- string(body)
		}))
		t.Cleanup(hook.Close)
		w := start(t, options{mode: mode, config: bothDoors("") + fmt.Sprintf("approvals: {webhook: {url: %q}}", hook.URL)})
		id := signintest.Registered(t, w.URL, "Desk").Begin()
		body := <-bodies
		contains(t, body, `"kind":"sign-in","id":"`+id+`"`)
		code := harness.List[signInRow](w.Stack, "clients", "waiting")[0].Code
		equal(t, strings.Contains(body, "Desk") || strings.Contains(body, code), false)
	})
}

func TestOneParleySignsInToAnother(t *testing.T) {
	w, near := startOpen(t, harness.Single, ""), harness.New(t, harness.Single)
	near.Write("mcp.json", fmt.Sprintf(`{"mcpServers": {"far": {"url": %q}}}`, strings.Replace(w.URL, "127.0.0.1", "localhost", 1)+"/api/mcp"))
	login := near.Start().Go("mcp", "login", "far", "--no-browser")
	browser := signintest.New(t, w.URL)
	id := browser.Get(login.Await(regexp.MustCompile(`(/oauth/authorize\S+)\n`))).Param(oauthwire.RequestParameter)
	w.Must("clients", "allow", id, "--all-agents")
	contains(t, signintest.New(t, browser.Resume(id).Location()).Get("").Body, "Signed in")
	login.Output()
	contains(t, near.Must("tools", "call", "mcp__far_ask_assistant", `{"message":"hello"}`), "heard hello")

	near.Must("mcp", "logout", "far")
	equal(t, len(harness.List[signInRow](w.Stack, "tokens", "list")), 0)
}
