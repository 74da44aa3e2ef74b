package chat

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

var forgetAddress = regexp.MustCompile(`action="(/approvals/rules/\w+/forget)"`)

func TestARefusalReachesTheModelAndIsFinal(t *testing.T) {
	t.Parallel()
	w := start(t, harness.Single)
	b := w.chat(w.admin, "billing", `edit_file {"path":"a.txt","old_string":"one\ntwo","new_string":"one\n2"}`)
	card := b.card()
	approve := w.admin.Get(card).Want(http.StatusOK, "billing wants to edit a.txt", "- two + 2").Form(card + "/approve")
	decide(w.admin, card, "reject", url.Values{"reason": {strings.Repeat("x", 4001)}}).Want(http.StatusBadRequest, "at most 4000")
	decide(w.admin, card, "reject", url.Values{"reason": {"Use staging"}}).Want(http.StatusNoContent)
	b.replied("Use staging")
	w.admin.Submit(card+"/approve", approve).Want(http.StatusConflict, "no longer waits")
	w.admin.Get("/approvals/history").Want(http.StatusOK, "Refused by admin “Use staging”")
	w.admin.Get("/approvals").Want(http.StatusOK, "No call waits")
}

func TestARuleHoldsAsNarrowlyAsChosenUntilItIsForgotten(t *testing.T) {
	t.Parallel()
	w := start(t, harness.Single)
	b := w.chat(w.admin, "assistant", change(`{"id":`+bigNumber+`,"n":1}`))
	decide(w.admin, b.card(), "always", url.Values{"arg": {"id"}, "ttl": {"8h"}}).Want(http.StatusNoContent)
	b.replied("did")
	b.say(change(`{"id":` + bigNumber + `,"n":2}`)).replied(":2}")
	decide(w.admin, b.say(change(`{"id":9007199254740992}`)).card(), "reject", nil).Want(http.StatusNoContent)
	b.replied("refused")

	rules := w.admin.Get("/approvals/rules").Want(http.StatusOK, "id="+bigNumber, "any person")
	w.admin.Submit(forgetAddress.FindStringSubmatch(rules.Body)[1], nil).Want(http.StatusNoContent)
	b.say(change(`{"id":` + bigNumber + `}`)).card()
	equal(t, len(w.tool.Calls()), 2)

	// Left as it is offered, a rule for a command is no wider than the terminal's.
	shell := w.chat(w.admin, "assistant", `bash {"command":"rm -f nothing"}`).card()
	equal(t, w.admin.Get(shell).Form(shell+"/always").Get("arg"), "command")
}

func TestAnUnknownOutcomeIsSentAgainOnlyOnceForOneClick(t *testing.T) {
	t.Parallel()
	w := start(t, harness.Single)
	b := w.chat(w.admin, "assistant", change(`{"do":"die"}`))
	card := b.card()
	decide(w.admin, card, "approve", nil).Want(http.StatusNoContent)
	b.events.Until("swap", "Outcome unknown")
	retry := w.admin.Get(card).Form(card + "/retry")
	w.admin.Submit(card+"/retry", retry).Want(http.StatusNoContent)
	harness.Eventually(t, "it is unknown again", func() bool {
		return len(w.tool.Calls()) == 2 && strings.Contains(w.admin.Get(card).Text(), "Outcome unknown")
	})
	w.admin.Submit(card+"/retry", retry).Want(http.StatusConflict)
	decide(w.admin, card, "done", nil).Want(http.StatusNoContent)
	b.replied("confirmed")
	w.admin.Get(card).Want(http.StatusOK, "Approved by admin", "Sent again by admin", "Marked as done by admin")
	equal(t, len(w.tool.Calls()), 2)
}

func TestAToolsQuestionIsAForm(t *testing.T) {
	t.Parallel()
	w := start(t, harness.Single)
	w.addAsker()
	b := w.chat(w.admin, "assistant", "mcp__forms_order {}")
	card := b.card()
	w.admin.Get(card).Want(http.StatusOK, "What shall I <b>order</b>?", "How many", "small large")
	decide(w.admin, card, "answer", url.Values{"field-0": {"a few"}}).Want(http.StatusBadRequest, "How many needs a whole number")
	decide(w.admin, card, "answer", url.Values{"field-0": {"3"}, "field-2": {"large"}}).Want(http.StatusNoContent)
	b.replied("accept map[count:3 size:large]")
	decide(w.admin, b.say("mcp__forms_order {}").card(), "reject", nil).Want(http.StatusNoContent)
	b.replied("decline")
}

func TestAPeersApprovalIsShownInTheThreadThatAsked(t *testing.T) {
	t.Parallel()
	w := start(t, harness.Single)
	other := w.chat(w.admin, "assistant", change(`{"other":1}`))
	other.card()
	b := w.chat(w.admin, "assistant", fmt.Sprintf(`talk_to_agent {"agent":"support","message":%q}`, change(`{"n":1}`)))
	card := b.card()
	w.admin.Get(b.path).Want(http.StatusOK, "support wants to call", "through assistant")
	w.admin.Get(other.path).Lacks("support wants")
	decide(w.admin, card, "approve", nil).Want(http.StatusNoContent)
	b.replied("did")
}

func TestTheInboxAndItsHistoryArePaged(t *testing.T) {
	t.Parallel()
	w := start(t, harness.Single)
	long := fmt.Sprintf(`bash {"command":"true%s; rm last"}`, strings.Repeat(`\n`, 200))
	b := w.chat(w.admin, "assistant", strings.Repeat(change("{}")+"\n", 24)+long)
	b.events.Until("swap", "15 more calls")
	next := regexp.MustCompile(`href="([^"]+)">Next page`)
	pages := func(path string) (first, second string) {
		first = w.admin.Get(path).Body
		return first, w.admin.Get(next.FindStringSubmatch(first)[1]).Want(http.StatusOK).Lacks("Next page").Body
	}
	first, second := pages("/approvals")
	equal(t, fmt.Sprint(strings.Count(first, `class="wait `), strings.Count(second, `class="wait `)), "20 5")
	equal(t, strings.Count(first+second, `>Approve<`), 24) // the long one is approved where it is shown whole

	w.admin.Submit(b.path+"/stop", nil).Want(http.StatusNoContent)
	b.replied("Stopped.")
	first, second = pages("/approvals/history")
	equal(t, fmt.Sprint(strings.Count(first, "No longer needed"), strings.Count(second, "No longer needed")), "20 5")
}
