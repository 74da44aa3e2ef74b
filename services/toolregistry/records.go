package toolregistry

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/approval"
	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
)

// A record moves like this, and from any state to failed:
//
//	waiting → approved → started → done
//	             ↑          ├→ pending → done
//	             ├───────── asking
//	             └───────── unknown → done
const (
	waiting  = registryv1.State_STATE_WAITING
	approved = registryv1.State_STATE_APPROVED
	started  = registryv1.State_STATE_STARTED
	pending  = registryv1.State_STATE_PENDING
	asked    = registryv1.State_STATE_ASKING
	unknown  = registryv1.State_STATE_UNKNOWN
	done     = registryv1.State_STATE_DONE
	failed   = registryv1.State_STATE_FAILED
)

type recordRow = bus.Row[registryv1.Record]

func isFinal(call *registryv1.Record) bool {
	return call.GetState() == done || call.GetState() == failed
}

func needsPerson(call *registryv1.Record) bool {
	return approval.NeedsPerson(call.GetState())
}

func hasExpired(call *registryv1.Record) bool {
	return call.GetExpires() != nil && time.Now().After(call.GetExpires().AsTime())
}

// records stores call records, and reports what enters and leaves the inbox.
type records struct {
	table  *bus.Table[registryv1.Record, *registryv1.Record]
	bus    *bus.Conn
	audit  *auditlog.Writer
	config *config.Live
	vault  vaultv1.VaultServiceClient
}

// moved returns a copy of call in another state.
func moved(call *registryv1.Record, state registryv1.State) *registryv1.Record {
	next := proto.CloneOf(call)
	next.State, next.Expires = state, nil
	if next.Created == nil {
		next.Created = timestamppb.Now()
	}
	return next
}

// finished returns a copy of call with its result.
func finished(call *registryv1.Record, result *toolv1.Result) *registryv1.Record {
	next := moved(call, done)
	if next.Result, next.Question, next.Answer = result, nil, nil; result.GetIsError() {
		next.State = failed
	}
	return next
}

// awaiting returns a copy of call in a state that parks its turn.
func (r *records) awaiting(call *registryv1.Record, state registryv1.State) *registryv1.Record {
	next := moved(call, state)
	if next.Awaited = true; state == waiting || state == asked {
		next.Expires = r.deadline()
	}
	return next
}

func (r *records) deadline() *timestamppb.Timestamp {
	hours := r.config.Current().Deployment.Approvals.ExpireHours
	return timestamppb.New(time.Now().Add(time.Duration(hours * float64(time.Hour))))
}

// swap replaces the record at from. It returns bus.ErrConflict if that has moved.
func (r *records) swap(ctx context.Context, from recordRow, next *registryv1.Record) (recordRow, error) {
	if needsPerson(from.Value) && len(next.GetVerdicts()) == len(from.Value.GetVerdicts()) {
		withVerdict(next, &registryv1.Verdict{Outcome: "withdrawn"})
	}
	revision, err := r.table.Put(ctx, next.GetId(), next, from.Revision)
	if err != nil {
		return from, err
	}
	event := &registryv1.ApprovalEvent{Id: next.GetId(), Name: next.GetName(), Agent: next.GetOrigin().GetAgent(), State: next.GetState()}
	if needsPerson(next) {
		record := trail("approval.requested", next)
		record.Outcome, record.Arguments, record.Detail = waitKind(next), r.auditable(ctx, next), next.GetReason()
		r.audit.Note(record)
		r.bus.Announce(bus.ApprovalRequested, event)
	} else if needsPerson(from.Value) {
		r.bus.Announce(bus.ApprovalDecided, event)
	}
	return recordRow{Key: next.GetId(), Value: next, Revision: revision}, nil
}

// put is swap for a writer that is content with whatever another wrote first.
func (r *records) put(ctx context.Context, from recordRow, next *registryv1.Record) (recordRow, error) {
	row, err := r.swap(ctx, from, next)
	if errors.Is(err, bus.ErrConflict) {
		return r.table.Get(ctx, next.GetId())
	}
	return row, err
}

// update stores what change makes of a record, unless that is nil, and returns
// the record as it was just before.
func (r *records) update(ctx context.Context, id string, change func(*registryv1.Record) *registryv1.Record) (was *registryv1.Record, now recordRow, err error) {
	for {
		row, err := r.table.Get(ctx, id)
		if err != nil {
			return nil, row, err
		}
		next := change(row.Value)
		if next == nil {
			return row.Value, row, nil
		}
		if now, err = r.swap(ctx, row, next); !errors.Is(err, bus.ErrConflict) {
			return row.Value, now, err
		}
	}
}

// expire ends a wait that has run out, which counts as a refusal.
func (r *records) expire(ctx context.Context, row recordRow) (recordRow, error) {
	next := finished(row.Value, toolresult.Errorf("The call was refused: nobody decided before the request expired."))
	if row.Value.GetState() == approved {
		next.Result = toolresult.Errorf("The call was not made: its approval expired before the caller came back.")
	}
	now, err := r.put(ctx, row, withVerdict(next, &registryv1.Verdict{Outcome: "expired"}))
	if now.Value == next {
		record := trail("approval.decided", next)
		record.Outcome = "expired"
		r.audit.Note(record)
	}
	return now, err
}

// waitKind names what a record needs of a person.
func waitKind(call *registryv1.Record) string {
	switch call.GetState() {
	case asked:
		return "question"
	case unknown:
		return "unknown"
	default:
		return "approval"
	}
}
