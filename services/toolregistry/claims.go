package toolregistry

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

// A held call's record is read this often, in case an event was lost.
const rereadEvery = 2 * time.Second

// sameness is equal for calls of one principal, tool and arguments, however
// the arguments are spaced and ordered.
func sameness(call *registryv1.Record) string {
	arguments, err := jsontext.AppendFormat(nil, call.GetArguments(), jsontext.ReorderRawObjects(true))
	if err != nil {
		arguments = call.GetArguments()
	}
	return digest.Of(call.GetCaller().GetPrincipal(), call.GetRef().GetServer(), call.GetRef().GetTool(), string(arguments))
}

// claimed returns the id of the same call's undelivered record, or "".
func (g *gate) claimed(ctx context.Context, call *registryv1.Record) (string, error) {
	row, err := g.claims.Get(ctx, sameness(call))
	return row.Value.GetId(), err
}

// claim is claimed, but chooses an id if there is none. A ticket always has the
// same one, so an approval that it carries is spent once.
func (g *gate) claim(ctx context.Context, call *registryv1.Record, ticket string) (string, error) {
	id := digest.Of("relay", cmp.Or(ticket, newTicketKey()))
	row, err := g.claims.Update(ctx, sameness(call), func(stored *registryv1.Claim) (*registryv1.Claim, error) {
		if stored != nil {
			return nil, errUnchanged
		}
		return &registryv1.Claim{Id: id}, nil
	})
	switch {
	case err != nil && !errors.Is(err, errUnchanged):
		return "", err
	case ticket != "":
		return id, nil
	}
	return row.Value.GetId(), nil
}

func (g *gate) Deliver(ctx context.Context, req *registryv1.DeliverRequest) (*registryv1.DeliverResponse, error) {
	row, err := g.records.table.Get(ctx, req.GetId())
	if err != nil || !isFinal(row.Value) || row.Value.GetCaller().GetPrincipal() != req.GetCaller().GetPrincipal() {
		return &registryv1.DeliverResponse{}, err
	}
	_, err = g.claims.Update(ctx, sameness(row.Value), func(stored *registryv1.Claim) (*registryv1.Claim, error) {
		if stored.GetId() != req.GetId() {
			return nil, errUnchanged
		}
		return nil, nil
	})
	if errors.Is(err, errUnchanged) {
		err = nil
	}
	return &registryv1.DeliverResponse{}, err
}

// hold waits for a person to move a record, and tells the caller before and after.
func (g *gate) hold(ctx context.Context, row recordRow, out answers) (recordRow, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	decided := make(chan struct{}, 1)
	err := bus.Listen(ctx, g.bus, bus.ApprovalDecided, func(event *registryv1.ApprovalEvent) {
		if event.GetId() == row.Key && len(decided) == 0 {
			decided <- struct{}{}
		}
	})
	if err == nil {
		err = out.wait(row.Value)
	}
	for err == nil {
		now, err := g.records.table.Get(ctx, row.Key)
		if err != nil {
			return row, err
		}
		if now.Revision != row.Revision {
			return now, out.wait(now.Value)
		}
		select {
		case <-ctx.Done():
			return row, ctx.Err()
		case <-decided:
		case <-time.After(rereadEvery):
		}
	}
	return row, err
}
