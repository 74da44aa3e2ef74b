package auditlog

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An exchange is a message or a reply between an agent and another agent, an
// outside caller or a remote agent. These are its actions, and their kind.
const (
	ExchangeKind  = "conversation"
	MessageAction = ExchangeKind + ".message"
	ReplyAction   = ExchangeKind + ".reply"
)

// Route is the way that an exchange took.
type Route int

// The routes.
const (
	BetweenAgents Route = iota
	InboundMCP
	InboundA2A
	OutboundA2A
)

// RouteOf tells an exchange's route from its record's caller and target.
func RouteOf(caller, target string) Route {
	switch {
	case strings.HasPrefix(target, "a2a:"):
		return OutboundA2A
	case strings.HasPrefix(caller, "mcp:"):
		return InboundMCP
	case strings.HasPrefix(caller, "a2a:"):
		return InboundA2A
	}
	return BetweenAgents
}

// IsInbound reports whether an outside caller began the exchange.
func (r Route) IsInbound() bool { return r == InboundMCP || r == InboundA2A }

// Side is "internal" for a route between two of Parley's agents, and otherwise "external".
func (r Route) Side() string {
	if r == BetweenAgents {
		return "internal"
	}
	return "external"
}

// Words are what an exchange said, as far as the trail keeps it.
type Words struct {
	Text string
	// whole stands for the text that Text only begins.
	whole excerpt
}

// Words reads an exchange's message or reply.
func (r Record) Words() (w Words) {
	quoted := r.Arguments
	if r.Action == ReplyAction {
		quoted = r.Result
	}
	if quoted.Kind() == '{' && json.Unmarshal(quoted, &w.whole) == nil {
		quoted = Value(strings.TrimSuffix(w.whole.Preview, "…"))
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // a preview breaks off, and what comes before is kept
	w.Text = string(text)
	return w
}

// IsCut reports whether Text is only the beginning.
func (w Words) IsCut() bool { return w.whole.SHA256 != "" }

// AreCutFrom reports whether text is, to the byte, the one that was cut.
func (w Words) AreCutFrom(text string) bool {
	quoted, _ := jsontext.AppendQuote(nil, text) // bad UTF-8 is replaced, as it was when written
	return len(quoted) == w.whole.Bytes && sumOf(quoted) == w.whole.SHA256
}
