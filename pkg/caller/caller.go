// Package caller answers questions about who a request is for.
package caller

import (
	"slices"

	"google.golang.org/protobuf/proto"

	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

const (
	// UserPrefix starts the principal of every person.
	UserPrefix = "user:"
	// OwnerPrincipal is the principal of the local command line.
	OwnerPrincipal = UserPrefix + "owner"
)

// Owner returns the person who holds the owner token.
func Owner() *callerv1.Caller {
	return &callerv1.Caller{
		Kind: callerv1.Kind_KIND_PERSON, Principal: OwnerPrincipal, Label: "owner", Role: callerv1.Role_ROLE_ADMIN,
	}
}

// Schedule returns the caller of an agent's scheduled turns.
func Schedule(agent string) *callerv1.Caller {
	return &callerv1.Caller{Kind: callerv1.Kind_KIND_SCHEDULE, Principal: "schedule:" + agent, Label: "schedule"}
}

// Through returns c as handed on by agent. It keeps its kind and principal, so
// an outside turn stays one, and loses its role.
func Through(c *callerv1.Caller, agent string) *callerv1.Caller {
	next := proto.CloneOf(c)
	next.Role = callerv1.Role_ROLE_UNSPECIFIED
	next.Via = append(next.Via, agent)
	return next
}

// IsPerson reports whether a person is speaking, with no agent in between.
func IsPerson(c *callerv1.Caller) bool {
	return c.GetKind() == callerv1.Kind_KIND_PERSON && len(c.GetVia()) == 0
}

// IsAdmin reports whether an administrator is speaking.
func IsAdmin(c *callerv1.Caller) bool {
	return IsPerson(c) && c.GetRole() == callerv1.Role_ROLE_ADMIN
}

// IsMember reports whether a person who is no administrator is speaking.
func IsMember(c *callerv1.Caller) bool {
	return IsPerson(c) && c.GetRole() == callerv1.Role_ROLE_MEMBER
}

// MayUse reports whether the person who is speaking has the right to agent.
func MayUse(c *callerv1.Caller, agent string) bool {
	return IsAdmin(c) || IsMember(c) && agent != "" && Names(c, agent)
}

// IsOutside reports whether the request began at a public door.
func IsOutside(c *callerv1.Caller) bool { return c.GetKind() == callerv1.Kind_KIND_OUTSIDE }

// Names reports whether c's credential names agent. Whether the agent is
// published is the configuration's to say.
func Names(c *callerv1.Caller, agent string) bool {
	return c.GetReach().GetAllAgents() || slices.Contains(c.GetReach().GetAgents(), agent)
}

// Display names the party that spoke last: "owner", "mcp:<label>" or "agent:<name>".
func Display(c *callerv1.Caller) string {
	switch via := c.GetVia(); {
	case len(via) > 0:
		return "agent:" + via[len(via)-1]
	case IsOutside(c):
		return c.GetDoor() + ":" + c.GetLabel()
	default:
		return c.GetLabel()
	}
}
