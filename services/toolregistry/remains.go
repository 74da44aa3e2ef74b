package toolregistry

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/parley-agents/parley/pkg/bus"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	retentionv1 "github.com/parley-agents/parley/pkg/gen/parley/retention/v1"
)

// remains erases the records of calls that have ended, once nobody can ask for them again.
type remains struct {
	retentionv1.UnimplementedRemainsServiceServer
	gate *gate
}

func (r *remains) Erase(ctx context.Context, req *retentionv1.EraseRequest) (*retentionv1.EraseResponse, error) {
	if len(req.GetThreads()) == 0 {
		return &retentionv1.EraseResponse{}, r.eraseStrays(ctx, req.GetBefore().AsTime())
	}
	return &retentionv1.EraseResponse{}, r.gate.records.table.Erase(ctx, req.GetBefore().AsTime(), func(row recordRow) (bool, error) {
		key := row.Value.GetOrigin().GetThreadKey()
		return isFinal(row.Value) && slices.ContainsFunc(req.GetThreads(), func(t *retentionv1.Thread) bool { return t.GetKey() == key }), nil
	})
}

// eraseStrays takes the calls of no thread. A ticket's approval is spent once
// because its record exists, so that outlasts the ticket.
func (r *remains) eraseStrays(ctx context.Context, before time.Time) error {
	if ticketsEnded := time.Now().Add(-2 * ticketLifetime); ticketsEnded.Before(before) {
		before = ticketsEnded
	}
	records := r.gate.records.table
	return errors.Join(
		records.Erase(ctx, before, func(row recordRow) (bool, error) {
			return isFinal(row.Value) && row.Value.GetOrigin().GetThreadKey() == "", nil
		}),
		r.gate.claims.Erase(ctx, before, func(claim bus.Row[registryv1.Claim]) (bool, error) {
			call, err := records.Get(ctx, claim.Value.GetId())
			return call.Value == nil, err
		}),
		r.gate.bus.EraseBlobs(ctx, time.Now().Add(-bus.BlobGrace), nil))
}
