package caller

import callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"

// Addressed returns the agent that c spoke to, given the one that now has the work.
func Addressed(c *callerv1.Caller, working string) string {
	if via := c.GetVia(); len(via) > 0 {
		return via[0]
	}
	return working
}
