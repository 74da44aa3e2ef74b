//go:build interop

package chat

import (
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/browser"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func send(b *browser.Browser, text string) {
	b.Fill("Message", text)
	b.Press("\r")
}

func TestChatInABrowser(t *testing.T) {
	w := start(t, harness.Single)
	b := browser.StartAs(t, w.admin)
	b.Open("/chat")
	b.Choose("Agent", "support")
	b.WaitFor("Answers product questions")
	b.WaitLive()

	send(b, "How do refunds work?\n\n- **Within 30 days** of delivery\n- With the `order id`")
	b.Press("\r")
	b.WaitFor("Heard: How do refunds")
	send(b, harness.Look+` {"order":`+bigNumber+"}\n"+`read_file {"path":"refunds.md"}`+"\n"+change(`{"order":`+bigNumber+`,"refund":"19.90 EUR"}`))
	b.WaitFor("wants to call")
	b.Click("Approve")
	b.WaitFor("The tool said")
	b.WaitGone("wants to call")

	send(b, "stall for a while")
	b.WaitFor("Heard: stall for a while")
	b.Fill("Message", "half a thought")
	b.Open(b.Location())
	b.WaitFor("Working")
	equal(t, b.Value("Message"), "half a thought")
	b.Click("Stop")
	b.WaitFor("Stopped.")

	w.Crash()
	send(b, "Are you back?")
	b.WaitFor("Heard: Are you back?")
	equal(t, browser.Eval[int](b, `document.querySelectorAll(".turn").length`), 4)
	browser.Eval[bool](b, `document.querySelectorAll(".step.good")[2].open = true`)
	b.Review("chat-full")
	b.Fill("Search threads", "nothing like it")
	b.WaitFor("No thread has that")
	b.Open("/chat?list=1")
	b.Review("chat-list")
}

func TestApprovalsInABrowser(t *testing.T) {
	w := start(t, harness.Single)
	w.addAsker()
	b := browser.StartAs(t, w.admin)
	b.Open("/approvals")
	edit := w.chat(w.admin, "billing", `edit_file {"path":"prices.yaml","old_string":"plan: team\nprice: 12","new_string":"plan: team\nprice: 14"}`)
	b.WaitFor("wants to edit")
	b.Click("Refuse…")
	b.Fill("Why, or what to do instead", "Not before May")

	w.chat(w.admin, "assistant", `bash {"command":"echo checked"}`).card()
	w.chat(w.admin, "support", "mcp__forms_order {}").card()
	decide(w.admin, w.chat(w.admin, "support", change(`{"do":"die"}`)).card(), "approve", nil)
	b.WaitFor("Outcome unknown")
	b.ClickNear("echo checked", "Always allow…")
	b.Review("approvals-full")

	b.Click("Approve and save the rule")
	b.WaitGone("echo checked")
	b.ClickNear("prices.yaml", "Refuse")
	edit.replied("Not before May") // what was typed outlived every redrawing
	b.WaitGone("prices.yaml")
	b.Click("Decline")
	b.WaitGone("has a question")
	b.Click("It happened")
	b.WaitFor("No call waits")

	b.Click("History")
	b.WaitFor("Not before May")
	b.Review("approvals-history")
	b.Click("edit_file")
	b.WaitFor("Decisions")
	b.Review("approvals-one")
	b.Open("/approvals/rules")
	b.Review("approvals-rules")
	b.Click("Forget")
	b.WaitFor("No rule is saved")
}
