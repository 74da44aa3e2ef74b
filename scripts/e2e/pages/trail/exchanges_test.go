package trail

import (
	"net/http"
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const conversationLink = `/exchanges/[0-9a-f]{16}`

func TestEveryRouteIsAConversation(t *testing.T) {
	w := start(t, harness.Single)
	w.admin.Get("/exchanges").Want(http.StatusOK, "No conversations yet")
	live := w.admin.Events("/exchanges/events")
	live.Until("changed", "trail")
	w.tell("talk_to_agent", "support", "first question")
	live.Until("changed", "trail")
	w.tell("talk_to_agent", "support", "second question")
	w.tell("a2a_send_message", "acme", "a booking")
	w.askOverMCP("order", "a refund "+markup)
	w.settle("conversation.reply", 5)

	w.admin.Get("/exchanges?side=external").
		Want(http.StatusOK, "shop → support MCP Inbound", "shop → support A2A Inbound", "assistant → acme A2A Outbound").Lacks("second question")
	internal := w.admin.Get("/exchanges?side=internal").Want(http.StatusOK, "assistant → support Internal").Lacks("shop")
	chat := w.only(internal, conversationLink).Want(http.StatusOK, "Noted: first question", "Noted: second question")
	if text := chat.Text(); strings.Index(text, "Noted: first") > strings.Index(text, "second question") {
		t.Errorf("the messages are out of order: %s", text)
	}
	w.only(chat, `/audit\?[^"]+`).Want(http.StatusOK, "conversation.message")
	w.only(chat, `/chat/\w+`).Want(http.StatusOK, "second question")

	w.only(w.admin.Get("/exchanges?q=acme"), conversationLink).Want(http.StatusOK, "Noted: a booking")
	if page := w.only(w.admin.Get("/exchanges?q=REFUND+shop"), conversationLink).Want(http.StatusOK, markup); strings.Contains(page.Body, markup) {
		t.Error("a caller's message became markup")
	}
	w.admin.Get("/exchanges?q=refund&side=internal").Want(http.StatusOK, "No conversation matches")
}

func TestLongMessagesCanBeReadWhole(t *testing.T) {
	w := start(t, harness.Single)
	long := "The \"start\".\n" + strings.Repeat("Größe ", 1000) + "The finish."
	w.tell("talk_to_agent", "support", long)
	w.tell("a2a_send_message", "acme", long)
	w.askOverMCP("order", long)
	w.settle("conversation.reply", 4)
	whole := 0
	for _, conversation := range links(w.admin.Get("/exchanges"), conversationLink) {
		chat := w.admin.Get(conversation).Want(http.StatusOK, `The "start". Größe`).Lacks("The finish.")
		for _, message := range links(chat, conversationLink+`/\d+`) {
			w.admin.Get(message).Want(http.StatusOK, `The "start".`, "The finish.").Lacks("untrusted", "Only the beginning")
			whole++
		}
	}
	if whole != 8 {
		t.Errorf("read %d messages of four conversations", whole)
	}
}
