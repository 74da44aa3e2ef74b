//go:build interop

package trail

import (
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/browser"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestBrowserAudit(t *testing.T) {
	w := start(t, harness.Single)
	b := browser.StartAs(t, w.admin)
	b.Open("/audit")
	w.Must("ask", harness.Look+` {"order":9007199254740993,"note":"Where is the parcel that was sent last week?"}`)
	b.WaitFor("tool.result")
	b.Click("Verify")
	b.WaitFor("The audit trail is intact")
	b.Review("audit")

	b.Fill("Search", "parcel")
	b.Click("Filter")
	b.WaitGone("vault.set")
	b.Click("Pause")
	b.WaitFor("Paused")
	b.Click("tool.call")
	b.WaitFor("Records of this call")
	b.Review("audit-record")
	b.Open("/audit?outcome=none")
	b.Review("audit-empty")
}

func TestBrowserExchanges(t *testing.T) {
	w := start(t, harness.Single)
	b := browser.StartAs(t, w.admin)
	b.Open("/exchanges")
	w.tell("talk_to_agent", "support", "Which orders are late this week?")
	w.tell("a2a_send_message", "acme", "Please book a courier for Friday.")
	w.askOverMCP("order-4711", "Where is order 4711?\nThe customer has asked twice.")
	b.WaitFor("Noted: Where is order 4711?")
	b.Review("exchanges")

	b.Open(links(w.admin.Get("/exchanges?q=4711"), conversationLink)[0])
	w.askOverMCP("order-4711", "It has arrived now, thank you.")
	b.WaitFor("Noted: It has arrived now")
}
