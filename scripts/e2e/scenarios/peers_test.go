package scenarios

import (
	"fmt"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestAgentsTalkUnderTheOrgRules(t *testing.T) {
	// With one slot, a caller that did not park would starve its peer.
	w := start(t, options{config: "turns: {concurrent: 1}", agents: map[string]string{
		"boss":   `{org: {output_agents: ["assistant"]}}`,
		"report": `{org: {manager: "boss", input_agents: ["a"]}}`,
		"a":      `{}`, "b": `{}`, "c": `{}`, "d": `{}`,
	}})
	equal(t, w.Must("ask", "--agent", "boss", "--thread", "t", talk("report", "one")), "heard one")
	equal(t, w.Must("ask", "--agent", "boss", "--thread", "t", talk("report", "two")), "heard one, two")
	equal(t, w.Must("ask", "--agent", "boss", talk("report", "three")), "heard three")
	for _, r := range append(w.audited("conversation.message", 3), w.audited("conversation.reply", 3)...) {
		equal(t, r.Caller+" "+r.Target, "agent:boss report")
	}

	contains(t, w.Must("ask", "--agent", "boss", talk("a", "hi")), "that you may talk to")
	contains(t, w.Must("ask", talk("report", "hi")), "that you may talk to")
	contains(t, w.Must("ask", talk("a", talk("assistant", "hi"))), "loop")
	equal(t, w.Must("ask", talk("a", talk("b", talk("c", talk("d", "deep"))))), "heard deep")
	contains(t, w.Must("ask", talk("a", talk("b", talk("c", talk("d", talk("boss", "deeper")))))), "handed on 4 times")
}

func TestAScheduleFiresOnceAcrossRestarts(t *testing.T) {
	w := start(t, options{agents: map[string]string{
		"clock": fmt.Sprintf(`{schedule: [{cron: "* * * * *", timezone: "Europe/Berlin", message: %q}]}`, call(harness.Change, `{}`)),
	}})
	type thread struct {
		Turns int `json:"turns"`
	}
	var first approval
	harness.Eventually(t, "the schedule fires", func() bool {
		inbox := w.inbox()
		if len(inbox) > 0 {
			first = inbox[0]
		}
		return len(inbox) > 0
	})
	equal(t, first.Caller, "schedule")
	w.Must("approvals", "approve", first.ID)
	harness.Eventually(t, "its turn ends", func() bool {
		threads := harness.List[thread](w.Stack, "threads", "list")
		return threads[len(threads)-1].Turns == 1
	})
	w.Crash()
	w.Must("ask", "hi")
	// A later minute has a thread of its own, which waits.
	equal(t, len(w.inbox()) <= len(harness.List[thread](w.Stack, "threads", "list", "--agent", "clock"))-1, true)
	equal(t, len(w.tool.Calls()), 1)
}
