package exchanges

import (
	"strconv"
	"strings"

	"github.com/parley-agents/parley/pkg/auditlog"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
)

// exchange is one message or reply.
type exchange struct {
	auditlog.Record
	entry *auditv1.Entry
	route auditlog.Route
	words auditlog.Words
}

func read(entry *auditv1.Entry) exchange {
	r := auditlog.Decode(entry.GetRecord())
	return exchange{r, entry, auditlog.RouteOf(r.Caller, r.Target), r.Words()}
}

func (x exchange) isReply() bool { return x.Action == auditlog.ReplyAction }

// asker is the party that sends the conversation's messages.
func (x exchange) asker() string { return withoutKind(x.Caller) }

// answerer is the party that replies.
func (x exchange) answerer() string { return withoutKind(x.Target) }

func withoutKind(party string) string {
	if _, name, found := strings.Cut(party, ":"); found {
		return name
	}
	return party
}

func (x exchange) parties() string { return x.asker() + " → " + x.answerer() }

func (x exchange) speaker() string {
	if x.isReply() {
		return x.answerer()
	}
	return x.asker()
}

// isOurs reports whether the speaker is the side that a chat puts on the right:
// Parley's own agent, and of two such the one that asks.
func (x exchange) isOurs() bool { return x.isReply() == x.route.IsInbound() }

// trouble is a reply's outcome, unless that is the usual one.
func (x exchange) trouble() string {
	if x.Outcome == "done" || x.Outcome == "completed" {
		return ""
	}
	return x.Outcome
}

func (x exchange) id() string { return strconv.FormatUint(x.entry.GetId(), 10) }

func (x exchange) conversationAddress() string { return root + "/" + x.entry.GetConversation() }
