package scenarios

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const (
	publishSelf  = "self_set_external_access"
	publishOther = "parley_set_agent_external_access"
	// lenient would let any other tool run unasked.
	lenient = `security: {profile: "trusted", tools: {"*": {approval: "never"}}}`
)

// administer is a message that calls each of the tools for administrators.
func administer() string {
	return call(publishSelf, `{"mcp":false}`) + call(publishOther, `{"agent":"assistant","mcp":true,"description":"x"}`) + call(tokenLink, `{"label":"x"}`)
}

// approved runs `parley ask`, approves the one call that waits, and returns the reply.
func (w *world) approved(args ...string) string {
	w.t.Helper()
	ask := w.Go(append([]string{"ask"}, args...)...)
	w.Must("approvals", "approve", w.awaited().ID)
	return ask.Output()
}

func TestPublishingFromChatAlwaysAsks(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := start(t, options{mode: mode, config: doorOpen, agents: map[string]string{"support": "// Mine.\n{" + lenient + "}"}})
		token := w.partnerToken()
		ask := w.Go("ask", "--agent", "support", call(publishSelf, `{"mcp":true,"a2a":true,"description":"Helps","tools":["grep"]}`))
		waiting := w.awaited()
		contains(t, w.post(token, listAgents), `{"agents":[]}`)
		equal(t, w.Run("approvals", "approve", waiting.ID, "--always").Code, 1)
		w.Must("approvals", "approve", waiting.ID)
		for _, want := range []string{w.URL + "/api/mcp, as the tool ask_support", "A2A door is still closed", "may use grep"} {
			contains(t, ask.Output(), want)
		}
		contains(t, w.post(token, listAgents), "Helps")
		equal(t, w.audited("config.edit", 1)[0].Caller, "owner")

		contains(t, w.approved("--agent", "support", call(publishSelf, `{"agent":"assistant","mcp":true}`)), "no agent but you")
		contains(t, w.approved(call(publishSelf, `{"mcp":true}`)), "description: is missing")
		contains(t, w.approved(call(publishOther, `{"agent":"support","mcp":false,"a2a":false}`)), "cannot reach support")
		contains(t, w.post(token, listAgents), `{"agents":[]}`)
	})
}

func TestOnlyAnAdministratorAdministersFromChat(t *testing.T) {
	scheduled := make(chan string, 10)
	w := start(t, options{
		config: "external_access: {mcp: {enabled: true}, a2a: {enabled: true}}",
		script: func(req modeltest.Request) modeltest.Reply {
			reply := obey(req)
			if strings.HasPrefix(req.Messages[0].Text, "on schedule") && req.Last().Role == modeltest.Tool {
				scheduled <- reply.Text
			}
			return reply
		},
		agents: map[string]string{
			"support": fmt.Sprintf(`{admin_tools: true, %s, external_access: {mcp: true, a2a: true, description: "Helps", tools: ["*"]},
				schedule: [{cron: "* * * * *", message: %q}]}`, lenient, "on schedule\n"+administer()),
			"toolless": published("", "grep"),
		},
	})
	token := w.partnerToken()
	refused := func(who, reply string) {
		t.Helper()
		if strings.Count(reply, "works only for an administrator who is talking to this agent in person, and this turn is for "+who) != 3 {
			t.Errorf("%s: %s", who, reply)
		}
	}
	refused("another agent", w.Must("ask", talk("support", administer())))
	refused("an outside caller", w.connect(token).ask("support", "", administer()))
	refused("an outside caller", w.connect(token).ask("toolless", "", administer()))
	refused("an outside caller", gist(w.partner(rpc10, token, "support").send(saying("", administer()))))
	harness.Eventually(t, "the schedule fires", func() bool { return len(scheduled) > 0 })
	refused("a schedule", <-scheduled)
	contains(t, w.connect(token).ask("support", "", call(credentialLink, `{"name":"KEY"}`)), "an outside caller cannot")

	equal(t, len(w.inbox()), 0)
	w.audited("config.edit", 0)
	w.audited("link.make", 0)
}

func TestAutonomyDecidesWhoHoldsTheTools(t *testing.T) {
	w := start(t, options{agents: map[string]string{
		"plain": `{}`, "private": `{admin_tools: true, agent_autonomy: {external_access: false}}`, "linkless": `{agent_autonomy: {magic_links: false}}`,
	}})
	holds := func(agent string, want ...string) {
		t.Helper()
		listed := w.Must("tools", "list", "--agent", agent, "--json")
		held := slices.DeleteFunc([]string{publishSelf, publishOther, tokenLink, credentialLink}, func(tool string) bool { return !strings.Contains(listed, tool) })
		equal(t, fmt.Sprint(held), fmt.Sprint(want))
	}
	holds("assistant", publishSelf, publishOther, tokenLink, credentialLink)
	holds("plain", publishSelf, tokenLink, credentialLink)
	holds("private", credentialLink)
	holds("linkless", publishSelf)
	contains(t, w.Must("ask", "--agent", "plain", call(publishOther, `{"agent":"plain","mcp":false}`)), "no tool named")

	w.configure("agent_autonomy: {external_access: false}")
	holds("assistant", credentialLink)
	equal(t, strings.Count(w.Must("ask", administer()), "no tool named"), 3)
	w.configure("agent_autonomy: {magic_links: false}")
	holds("assistant", publishSelf, publishOther)
}

// say starts a turn at the dashboard, and returns a wait for the thread to show a text.
func (w *world) say(c *dashboardtest.Client, agent, text string) (shows func(string)) {
	w.t.Helper()
	thread := c.Post("/chat/send", url.Values{"agent": {agent}, "thread": {rand.Text()}, "nonce": {"1"}, "text": {text}}).Want(303).Location()
	return func(want string) {
		w.t.Helper()
		harness.Eventually(w.t, "the thread shows "+want, func() bool { return strings.Contains(w.Must("threads", "show", path.Base(thread)), want) })
	}
}

func TestAMemberAdministersNothingFromChat(t *testing.T) {
	w := start(t, options{})
	member := dashboardtest.Member(t, w.Stack, "lead", "assistant")
	for line := range strings.Lines(administer()) {
		w.say(member, "assistant", line)("this turn is for a member")
	}
	w.say(member, "assistant", call(credentialLink, `{"name":"KEY"}`))(w.URL + "/link/")
	w.audited("tool.refused", 3)
	equal(t, len(w.inbox()), 0)
}

func TestAParkedTurnEndsWithItsPersonsRights(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := start(t, options{mode: mode, agents: map[string]string{"support": `{org: {output_agents: ["assistant"]}}`}})
		lead, change := dashboardtest.Add(t, w.Stack, &authv1.AddUserRequest{Name: "lead", Role: callerv1.Role_ROLE_ADMIN}), call(harness.Change, `{}`)
		meanwhile := func(message string, command ...string) func(string) {
			shows := w.say(lead, "support", message)
			waiting := w.awaited()
			w.Must(append([]string{"users"}, command...)...)
			w.Must("approvals", "approve", waiting.ID)
			return shows
		}
		meanwhile(call(publishSelf, `{"mcp":true,"description":"x"}`), "update", "lead", "--role", "member", "--agent", "support")("no longer an administrator")
		w.audited("config.edit", 0)
		w.Must("users", "update", "lead", "--role", "admin")
		meanwhile(talk("assistant", change), "update", "lead", "--role", "member", "--agent", "support")("no longer an administrator")
		meanwhile(talk("assistant", change), "update", "lead", "--agent", "support")("did {}")
		meanwhile(talk("assistant", change), "update", "lead", "--agent", "assistant")("no longer has the agent support")
		w.Must("users", "update", "lead", "--agent", "support")
		shows := w.say(lead, "support", change)
		w.awaited()
		w.Must("users", "remove", "lead")
		shows("this person was removed") // the call leaves the inbox by itself
		equal(t, len(w.tool.Calls()), 1)
	})
}
