package chat

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestAMemberHasOnlyTheirAgentsAndTheirThreads(t *testing.T) {
	t.Parallel()
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := start(t, mode)
		member := dashboardtest.Member(t, w.Stack, "support-lead", "support")
		private := w.chat(w.admin, "support", "stall on the confidential plan")
		own := w.chat(member, "support", "my question")
		own.replied("Heard: my question")

		member.Get("/chat?whose=all").Want(http.StatusOK, "my question").Lacks("confidential", "billing")
		member.Get("/chat?agent=billing").Want(http.StatusNotFound)
		for _, path := range []string{"", "/turns", "/turns/1"} {
			member.Get(private.path + path).Want(http.StatusNotFound).Lacks("confidential")
		}
		member.Submit(private.path+"/stop", nil).Want(http.StatusNotFound)
		member.Submit("/chat/send", url.Values{"agent": {"billing"}, "thread": {"t"}, "nonce": {"n"}, "text": {"hi"}}).Want(http.StatusNotFound)

		// Another's thread name is only the name of one's own.
		private.form.Set("text", "intruding")
		if got := member.Submit("/chat/send", private.form).Header.Get("Parley-Thread"); got == private.path || got == "" {
			t.Errorf("the message went to %q", got)
		}
		w.admin.Get(own.path).Want(http.StatusOK, "Heard: my question", "not write in it").Lacks("/chat/send")

		const talk = `talk_to_agent {"agent":"billing","message":"hi"}`
		own.say(talk).replied("that you may talk to")
		w.Write("agents/support/agent.json5", `{org: {output_agents: ["billing"]}}`)
		w.Must("agents", "list")
		harness.Eventually(t, "the named peer answers", func() bool { return strings.Contains(own.say(talk).replied("The tool said"), "Heard: hi") })
		member.Get("/chat").Lacks("billing")
	})
}

func TestAMemberDecidesOnlyForTheirAgents(t *testing.T) {
	t.Parallel()
	w := start(t, harness.Single)
	member := dashboardtest.Member(t, w.Stack, "support-lead", "support")
	attempts := url.Values{"attempts": {"0"}}
	for _, b := range []*tab{
		w.chat(w.admin, "billing", change(`{"confidential":1}`)),
		w.chat(w.admin, "support", `self_set_external_access {"mcp":true,"description":"confidential"}`),
	} {
		card := b.card()
		member.Get("/approvals").Want(http.StatusOK, "No call waits").Lacks("confidential", `class="count`)
		member.Get(card).Want(http.StatusNotFound)
		member.Submit(card+"/approve", attempts).Want(http.StatusNotFound)
		decide(w.admin, card, "reject", nil).Want(http.StatusNoContent)
	}
	member.Get("/approvals/history").Want(http.StatusOK, "Nothing has been decided")

	// They may approve another's call of their agent, but save a rule only for themselves.
	theirs := w.chat(w.admin, "support", change(`{"n":1}`))
	card := theirs.card()
	member.Get(card).Want(http.StatusOK, "Approve").Lacks("Always allow", "Open the thread")
	member.Submit(card+"/always", attempts).Want(http.StatusForbidden)
	decide(member, card, "approve", nil).Want(http.StatusNoContent)
	theirs.replied("did")

	own := w.chat(member, "support", change(`{"n":2}`))
	decide(member, own.card(), "always", nil).Want(http.StatusNoContent)
	own.replied(":2}")
	own.say(change(`{"n":3}`)).replied(":3}")
	decide(w.admin, theirs.say(change(`{"n":4}`)).card(), "always", nil).Want(http.StatusNoContent)

	mine := forgetAddress.FindAllStringSubmatch(member.Get("/approvals/rules").Want(http.StatusOK, "support-lead").Body, -1)
	all := forgetAddress.FindAllStringSubmatch(w.admin.Get("/approvals/rules").Body, -1)
	equal(t, len(mine)*10+len(all), 12)
	member.Submit(all[1][1], nil).Want(http.StatusNotFound)
	member.Submit(mine[0][1], nil).Want(http.StatusNoContent)
}

func TestARemovedPersonsCallLeavesTheInbox(t *testing.T) {
	t.Parallel()
	w := start(t, harness.Single)
	w.chat(dashboardtest.Member(t, w.Stack, "support-lead", "support"), "support", change("{}")).card()
	w.Must("users", "remove", "support-lead")
	w.admin.Get("/approvals").Want(http.StatusOK, "No call waits")
	w.admin.Get("/approvals/history").Want(http.StatusOK, "Its credential ended")
	equal(t, len(w.tool.Calls()), 0)
}
