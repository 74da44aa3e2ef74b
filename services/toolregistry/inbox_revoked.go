package toolregistry

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

// The inbox waits this long for auth. The gate asks again before a call starts.
const recheckWithin = time.Second

// dropRevoked refuses those of the calls whose credentials have ended, and
// reports whether there were any. An unknown outcome stays: it may have happened.
func (in *inbox) dropRevoked(ctx context.Context, calls []*registryv1.Record) (dropped bool, err error) {
	asking, cancel := context.WithTimeout(ctx, recheckWithin)
	defer cancel()
	ended := map[string]bool{caller.OwnerPrincipal: false}
	for _, call := range calls {
		principal := call.GetCaller().GetPrincipal()
		if _, known := ended[principal]; !known {
			_, err := in.gate.auth.Recheck(asking, &authv1.RecheckRequest{Principal: principal})
			ended[principal] = status.Code(err) == codes.Unauthenticated
		}
		if ended[principal] && call.GetState() != unknown {
			if dropped, err = true, in.refuseRevoked(ctx, call.GetId()); err != nil {
				return dropped, err
			}
		}
	}
	return dropped, nil
}

func (in *inbox) refuseRevoked(ctx context.Context, id string) error {
	no := refusal{reason: "the caller's credential ended while the call waited"}
	waits := func(call *registryv1.Record) bool { return call.GetState() == waiting || call.GetState() == asked }
	was, _, err := in.gate.records.update(ctx, id, func(call *registryv1.Record) *registryv1.Record {
		if !waits(call) {
			return nil
		}
		return withVerdict(finished(call, no.result()), &registryv1.Verdict{Outcome: "revoked"})
	})
	if err == nil && waits(was) {
		in.gate.noteRefusal(was, no)
		in.gate.abandon(ctx, was)
	}
	return err
}
