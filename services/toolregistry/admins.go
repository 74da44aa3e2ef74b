package toolregistry

import (
	"context"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

// requireAdmin refuses a turn's call of a tool for administrators, unless the
// person on the turn is one, and still is. It comes before reach, so that every
// other caller is told why: these tools are Parley's own, and no secret.
func (g *gate) requireAdmin(ctx context.Context, call *registryv1.Record, t *tool) error {
	if !t.spec.GetForAdmins() || call.GetRelay() != nil {
		return nil
	}
	who := call.GetCaller()
	refuse := func(why string) error {
		return refusal{reason: fmt.Sprintf("%s works only for an administrator who is talking to this agent in person, and %s", t.name, why)}
	}
	if !caller.IsAdmin(who) {
		return refuse("this turn is for " + describeCaller(who))
	}
	_, err := g.auth.Recheck(ctx, caller.Recheck(who, call.GetOrigin().GetAgent()))
	if status.Code(err) == codes.Unauthenticated {
		return refuse(rpc.Message(err))
	}
	return err
}

func describeCaller(who *callerv1.Caller) string {
	switch {
	case len(who.GetVia()) > 0:
		return "another agent"
	case caller.IsOutside(who):
		return "an outside caller"
	case caller.IsPerson(who):
		return "a member"
	default:
		return "a schedule"
	}
}
