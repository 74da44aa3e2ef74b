package auditlog

import "strings"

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

// Side is "internal" for a route between two of Parley's agents, and otherwise "external".
func (r Route) Side() string {
	if r == BetweenAgents {
		return "internal"
	}
	return "external"
}
