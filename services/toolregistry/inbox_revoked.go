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

// revoked returns the ids of those calls whose credentials have ended. An
// unknown outcome stays: it may have happened.
func (in *inbox) revoked(ctx context.Context, calls []*registryv1.Record) (ids []string) {
	ctx, cancel := context.WithTimeout(ctx, recheckWithin)
	defer cancel()
	ended := map[string]bool{caller.OwnerPrincipal: false}
	for _, call := range calls {
		principal := call.GetCaller().GetPrincipal()
		if _, known := ended[principal]; !known {
			_, err := in.gate.auth.Recheck(ctx, &authv1.RecheckRequest{Principal: principal})
			ended[principal] = status.Code(err) == codes.Unauthenticated
		}
		if ended[principal] && call.GetState() != unknown {
			ids = append(ids, call.GetId())
		}
	}
	return ids
}

func (in *inbox) dropRevoked(ctx context.Context, ids []string) error {
	for _, id := range ids {
		if err := in.refuseRevoked(ctx, id); err != nil {
			return err
		}
	}
	return nil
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
