//go:build interop

package browser_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/browser"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// journey is a first run, in which nothing is done but through the browser.
type journey struct {
	*browser.Browser
	t     *testing.T
	stack *harness.Stack
	shop  *shop
}

func TestFromFirstRunToRevokedToken(t *testing.T) {
	j := &journey{t: t, shop: newShop(t), stack: harness.New(t, harness.Single)}
	j.stack.Env = append(j.stack.Env, "ANTHROPIC_BASE_URL="+modeltest.New(t, answer).URL)
	j.Browser = browser.Start(t, j.stack.Start().URL)

	j.becomeAdministrator()
	j.reviewEach("empty", "/chat", "/approvals", "/approvals/history", "/approvals/rules", "/agents/_chart", "/exchanges", "/servers", "/config", "/config/external")
	j.addCredentials()
	j.addServer()
	j.addAgent()
	j.chatAndApprove()
	token := j.publish()

	const question = "Where is order 4712?"
	if reply, err := j.askFromOutside(token, question); err != nil || !strings.Contains(reply, onItsWay) {
		t.Fatalf("the outside caller got %q, %v", reply, err)
	}
	j.readConversation(question)
	j.reviewEach("full", "/", "/approvals/history", "/agents", "/exchanges", "/servers", "/audit", "/config")

	j.revoke()
	if reply, err := j.askFromOutside(token, question); err == nil || !strings.Contains(err.Error(), "Unauthorized") {
		t.Errorf("with the revoked token, the outside caller got %q, %v", reply, err)
	}
}

func (j *journey) reviewEach(state string, paths ...string) {
	for _, path := range paths {
		j.Open(path)
		j.Review("journey-" + state + strings.ReplaceAll(path, "/", "-"))
	}
}

func (j *journey) becomeAdministrator() {
	up := j.stack.Processes[harness.All]
	j.Open(up.Await(regexp.MustCompile(`Dashboard: (\S+)\n`)))
	j.Review("welcome")
	j.Fill("Name", "admin")
	j.Fill("Password", dashboardtest.Password)
	j.Click("Create and sign in")
	j.WaitFor("Get started")
	j.Review("overview-empty")
}

// visit follows a link, and waits for the page that has these words.
func (j *journey) visit(link, words string) {
	j.Click(link)
	j.WaitFor(words)
	j.WaitLive()
}

func (j *journey) addCredentials() {
	j.visit("Overview", "Get started")
	j.Fill("API key", modeltest.Key)
	j.Click("Save key")
	j.WaitFor("Open chat")

	j.visit("Config", "Add credential")
	j.Fill("Name", "SHOP_TOKEN")
	j.Fill("Value", shopToken)
	j.Click("Add credential")
	j.WaitFor("Saved SHOP_TOKEN")
}

func (j *journey) addServer() {
	j.visit("MCP servers", "No servers yet")
	j.visit("Add a server", "Secret variables")
	j.visit("URL", "Secret headers")
	j.Fill("Name", "shop")
	j.Fill("URL", j.shop.url)
	j.Fill("Secret headers", "Authorization: Bearer ${vault:SHOP_TOKEN}")
	j.Click("Add server")
	j.WaitFor("Refunds an order.")
}

func (j *journey) addAgent() {
	j.Open("/agents")
	j.visit("New agent", "Make the agent")
	j.Fill("Name", "support")
	j.Fill("Description", "Looks after orders and refunds")
	j.Click("Make the agent")
	j.WaitFor("Made support")
}

func (j *journey) chatAndApprove() {
	j.Open("/chat?agent=support")
	j.Fill("Message", complaint)
	j.Press("\r")
	j.WaitFor("wants to call")
	j.Review("chat-waiting")
	if made := j.shop.refunds.Load(); made != 0 {
		j.t.Errorf("%d refunds were made unasked", made)
	}
	j.Click("Approve")
	j.WaitFor(refunded)
	if made := j.shop.refunds.Load(); made != 1 {
		j.t.Errorf("%d refunds were made, want 1", made)
	}
}

// publish returns a token.
func (j *journey) publish() string {
	j.Open("/agents/support")
	j.visit("External access", "Others call support")
	j.Click("Publish over MCP")
	j.Fill("Public description", "Answers questions about orders")
	j.Click("Save")
	j.WaitFor("Saved.")
	j.Click("Open the MCP door")
	j.Click("Open the MCP door") // in the question
	j.WaitFor("Reachable")
	j.Fill("Who will hold it", "partner")
	j.Click("Mint a token")
	token := j.Text("[data-secret] pre")
	j.Review("agent-external")
	return token
}

func (j *journey) askFromOutside(token, question string) (string, error) {
	transport := &mcp.StreamableClientTransport{Endpoint: j.stack.URL + "/api/mcp", HTTPClient: &http.Client{Transport: bearer(token)}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "partner", Version: "1"}, nil).Connect(j.t.Context(), transport, nil)
	if err != nil {
		return "", err
	}
	defer session.Close()
	result, err := session.CallTool(j.t.Context(), &mcp.CallToolParams{Name: "ask_support", Arguments: map[string]string{"message": question}})
	if err != nil {
		return "", err
	}
	return result.Content[0].(*mcp.TextContent).Text, nil
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func (j *journey) readConversation(question string) {
	j.visit("Agent to Agent", onItsWay)
	j.Click("partner")
	j.Text("a.back")
	j.WaitFor(question)
	j.WaitFor(onItsWay)
	j.Review("conversation")
}

func (j *journey) revoke() {
	j.Open("/agents/support/external")
	j.ClickNear("partner", "Revoke")
	j.Click("Revoke") // in the question
	j.WaitFor("There are no tokens here.")
}
