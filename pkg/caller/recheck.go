package caller

import (
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

// Recheck is the question whether a turn of c's, which agent now has, may go on.
// A person must still have the agent that they spoke to, and the role that they had.
func Recheck(c *callerv1.Caller, agent string) *authv1.RecheckRequest {
	if via := c.GetVia(); len(via) > 0 {
		agent = via[0]
	}
	// The role is lost on the way through an agent, but only an administrator has no reach.
	wasAdmin := c.GetKind() == callerv1.Kind_KIND_PERSON && c.GetReach() == nil
	return &authv1.RecheckRequest{Principal: c.GetPrincipal(), Agent: agent, Admin: wasAdmin}
}
