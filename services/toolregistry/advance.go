package toolregistry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/toolresult"
)

const watchEvery = 50 * time.Millisecond

// advance takes a record as far as it can go now, and tells the caller where that is.
func (g *gate) advance(ctx context.Context, row recordRow, out answers) (err error) {
	for err == nil {
		switch call := row.Value; {
		case call == nil: // another writer's first write is still on its way
			return status.Error(codes.Unavailable, "the call's record is being written")
		case isFinal(call):
			return out.result(call.GetResult())
		case hasExpired(call):
			row, err = g.expire(ctx, row)
		case g.isRestored(row):
			row, err = g.doubt(ctx, row, call)
		case call.GetState() == approved:
			row, err = g.resume(ctx, row, out)
		case call.GetState() == started:
			row, err = g.watch(ctx, row)
		case call.GetRelay() != nil:
			row, err = g.hold(ctx, row, out)
		default:
			return out.wait(call)
		}
	}
	return err
}

func (g *gate) expire(ctx context.Context, row recordRow) (recordRow, error) {
	now, err := g.records.expire(ctx, row)
	if err == nil && isFinal(now.Value) {
		g.abandon(ctx, row.Value)
	}
	return now, err
}

// resume starts an approved call, if all that held when it arrived still does.
func (g *gate) resume(ctx context.Context, row recordRow, out answers) (recordRow, error) {
	call := moved(row.Value, approved)
	t, ask, err := g.check(ctx, call)
	if err == nil && t.digest != call.GetDefinition() {
		err = refusal{reason: "the tool's definition changed, or its server's entry did, while the call waited; call it again"}
	}
	if err == nil {
		_, err = g.auth.Recheck(ctx, caller.Recheck(call.GetCaller(), call.GetOrigin().GetAgent()))
		if status.Code(err) == codes.Unauthenticated {
			err = refusal{reason: "the caller's credential ended while the call waited"}
		}
	}
	switch no, refused := errors.AsType[refusal](err); {
	case refused:
		g.noteRefusal(call, no)
		return g.records.put(ctx, row, finished(call, no.result()))
	case err != nil:
		return row, err
	case ask:
		return g.records.put(ctx, row, g.records.awaiting(call, waiting))
	default:
		return g.runRecorded(ctx, row, call, out)
	}
}

// watch waits a moment for a call that another request started.
func (g *gate) watch(ctx context.Context, row recordRow) (recordRow, error) {
	now, err := g.adoptIfOrphaned(ctx, row)
	if err != nil || now.Revision != row.Revision {
		return now, err
	}
	select {
	case <-ctx.Done():
		return row, ctx.Err()
	case <-time.After(watchEvery):
		return g.records.table.Get(ctx, row.Key)
	}
}

// adoptIfOrphaned moves on a started call whose gate no longer runs it. If that
// gate is merely slow, its result still settles the record.
func (g *gate) adoptIfOrphaned(ctx context.Context, row recordRow) (recordRow, error) {
	if running, err := g.flights.running(ctx, row.Value); running || err != nil {
		return row, err
	}
	if row.Value.GetRepeatable() && !g.isRestored(row) {
		return g.records.put(ctx, row, moved(row.Value, approved))
	}
	next := g.records.awaiting(row.Value, unknown)
	next.Reason = "Parley stopped while the call was running"
	return g.records.put(ctx, row, next)
}

func (g *gate) CancelCall(ctx context.Context, req *registryv1.CancelCallRequest) (*registryv1.CancelCallResponse, error) {
	was, now, err := g.records.update(ctx, req.GetId(), func(call *registryv1.Record) *registryv1.Record {
		if isFinal(call) {
			return nil
		}
		text := fmt.Sprintf("The call was stopped because %s.", req.GetReason())
		if call == nil { // a worker that lags behind must not start it
			call = &registryv1.Record{Id: req.GetId()}
		} else if call.GetAttempts() > 0 {
			text += " It had started, and may have taken effect."
		}
		return finished(call, toolresult.Errorf("%s", text))
	})
	if err != nil {
		return nil, err
	}
	if was != nil && !isFinal(was) {
		record := trail("tool.result", was)
		record.Outcome, record.Detail = "cancelled", req.GetReason()
		g.audit.Note(record)
		g.flights.stop(was)
		g.abandon(ctx, was)
	}
	return &registryv1.CancelCallResponse{Result: now.Value.GetResult()}, nil
}

// abandon frees what a provider holds for a call that will not go on.
func (g *gate) abandon(ctx context.Context, call *registryv1.Record) {
	if call.GetAttempts() == 0 || call.GetQuestion() == nil && !call.GetRepeatable() {
		return
	}
	request := providerRequest(call)
	request.Answer = &toolv1.Answer{State: call.GetQuestion().GetState()}
	// If this fails, the provider's own time limits end the call.
	_, _ = g.providers.client(call.GetRef().GetProvider()).Abandon(ctx, &toolv1.AbandonRequest{Call: request})
}

func (g *gate) CompleteCall(ctx context.Context, req *registryv1.CompleteCallRequest) (*registryv1.CompleteCallResponse, error) {
	was, _, err := g.records.update(ctx, req.GetId(), func(call *registryv1.Record) *registryv1.Record {
		if call.GetAttempts() == 0 || isFinal(call) || call.GetRef().GetProvider() != rpc.Peer(ctx) {
			return nil
		}
		return finished(call, req.GetResult())
	})
	if err == nil && was != nil && !isFinal(was) {
		g.audit.Note(resultTrail(was, req.GetResult()))
	}
	return &registryv1.CompleteCallResponse{}, err
}
