package toolregistry

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/telemetry"
	"github.com/parley-agents/parley/pkg/toolresult"
)

// outcome is how one hand-over to a provider ended. Exactly one part is set.
type outcome struct {
	result   *toolv1.Result
	question *toolv1.Question
	pending  bool
	// unsent is why the call never left, so it can be sent later.
	unsent error
	// away is why a repeatable call got no answer from one of Parley's own services.
	away error
	// lost is why nobody knows whether the call ran.
	lost error
}

func (o outcome) word() (word string, failed bool) {
	switch {
	case o.lost != nil:
		return "unknown", true
	case o.unsent != nil || o.away != nil:
		return "unavailable", true
	case o.result == nil:
		return "waiting", false
	case o.result.GetIsError():
		return "error", true
	default:
		return "ok", false
	}
}

func providerRequest(call *registryv1.Record) *toolv1.CallRequest {
	return &toolv1.CallRequest{
		Caller: call.GetCaller(), Id: call.GetId(), Origin: call.GetOrigin(), Ref: call.GetRef(), Arguments: call.GetArguments(),
		Attended: call.GetId() != "" && call.GetCaller().GetKind() == callerv1.Kind_KIND_PERSON,
		Answer:   call.GetAnswer(), Again: call.GetAttempts() > 1, Relay: call.GetRelay(),
	}
}

// dispatch is the only place where a tool is called. Reaching the provider can
// take a while, so lastCheck comes after that.
func (g *gate) dispatch(ctx context.Context, call *registryv1.Record, out answers, lastCheck func() error) (o outcome) {
	ctx, op := g.telemetry.Tool(ctx, call)
	defer func() { op.End(o.word()) }()
	if err := g.auditCall(ctx, call); err != nil {
		return outcome{unsent: err}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := g.providers[call.GetRef().GetProvider()].NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, toolv1.ToolProviderService_Call_FullMethodName)
	if err == nil {
		err = lastCheck()
	}
	if err != nil {
		return outcome{unsent: err}
	}
	// A failure to send shows, with its cause, in the first receive.
	_, _ = stream.SendMsg(providerRequest(call)), stream.CloseSend()
	for {
		resp := &toolv1.CallResponse{}
		switch err := stream.RecvMsg(resp); {
		case status.Code(err) == codes.Unavailable && call.GetRepeatable():
			return outcome{away: err}
		case status.Code(err) == codes.FailedPrecondition:
			return outcome{result: refusal{reason: explain(call, err)}.result()}
		case err != nil:
			return outcome{lost: err}
		case resp.GetProgress() != nil:
			out.progress(resp.GetProgress())
		case resp.GetQuestion() != nil && call.GetRelay() != nil:
			return g.passOn(ctx, call, resp.GetQuestion())
		default:
			return outcome{result: resp.GetResult(), question: resp.GetQuestion(), pending: resp.GetPending() != nil}
		}
	}
}

// runUnrecorded makes a read, or a person's own call. It ends with its caller.
func (g *gate) runUnrecorded(ctx context.Context, call *registryv1.Record, out answers) error {
	o := g.dispatch(ctx, call, out, func() error { return nil })
	if o.lost != nil && (call.GetRepeatable() || call.GetId() == "") {
		o = outcome{result: lostResult(call, o.lost)}
	}
	switch {
	case o.unsent != nil || o.away != nil:
		return cmp.Or(o.unsent, o.away)
	case o.result != nil:
		g.audit.Note(resultTrail(call, o.result))
		return out.result(o.result)
	case call.GetId() == "":
		return status.Error(codes.FailedPrecondition, "this tool can only be called from an agent's turn")
	}
	call.Attempts = 1
	row, err := g.records.put(ctx, recordRow{}, g.after(call, o))
	if err != nil {
		return err
	}
	return g.advance(ctx, row, out)
}

func lostResult(call *registryv1.Record, cause error) *toolv1.Result {
	if call.GetEffect() == toolv1.Effect_EFFECT_READ {
		return toolresult.Errorf("The call failed: %s", explain(call, cause))
	}
	return toolresult.Errorf("The outcome is unknown: the call may or may not have taken effect, and was not sent again. %s", explain(call, cause))
}

// explain keeps a failure's cause, which may name commands and paths, from an
// outside caller and from a model that answers one. The other providers' refusals
// are written for the model.
func explain(call *registryv1.Record, cause error) string {
	if caller.IsOutside(call.GetCaller()) && call.GetRef().GetProvider() == rpc.MCPHost {
		return "the server is unavailable or did not answer"
	}
	return rpc.Message(cause)
}

// runRecorded makes a call if it wins the move to started. From then on the
// call outlives its caller, and its outcome is saved before anyone is told.
func (g *gate) runRecorded(ctx context.Context, from recordRow, call *registryv1.Record, out answers) (recordRow, error) {
	flight, err := g.flights.begin()
	if err != nil {
		return from, err
	}
	defer flight.end()
	call = moved(call, started)
	call.Gate, call.Attempts, call.Reason = flight.name, call.GetAttempts()+1, ""
	began := time.Now()
	row, err := g.records.swap(flight.saving, from, call)
	if errors.Is(err, bus.ErrConflict) {
		return g.records.table.Get(ctx, call.GetId())
	} else if err != nil {
		// The move may have landed all the same, and the call is certainly not made.
		_, _ = g.settle(flight.saving, call, g.after(call, outcome{unsent: err}))
		return from, err
	}

	o := g.dispatch(telemetry.Detach(ctx, flight.calling), call, out, func() error { return g.stillOurs(flight.calling, row, began) })
	if o.result != nil {
		g.audit.Note(resultTrail(call, o.result))
	}
	if row, err = g.save(flight.saving, row, g.after(call, o)); err != nil {
		return row, err
	}
	if err := cmp.Or(o.unsent, o.away); err != nil && !isFinal(row.Value) {
		return row, status.Error(codes.Unavailable, rpc.Message(err))
	}
	return row, nil
}

// stillOurs catches a gate that was frozen for so long that others gave its call up.
func (g *gate) stillOurs(ctx context.Context, row recordRow, began time.Time) error {
	if time.Since(began) < answerWithin/2 {
		return nil
	}
	now, err := g.records.table.Get(ctx, row.Key)
	if err == nil && now.Revision != row.Revision {
		err = bus.ErrConflict
	}
	return err
}

// after is the record that follows from an outcome.
func (g *gate) after(call *registryv1.Record, o outcome) (next *registryv1.Record) {
	switch {
	case o.result != nil:
		return finished(call, o.result)
	case o.pending:
		return g.records.awaiting(call, pending)
	case o.question != nil:
		next = g.records.awaiting(call, asked)
		next.Question, next.Answer = o.question, nil
	case o.unsent != nil:
		next = moved(call, approved)
		next.Attempts--
	case o.away != nil:
		next = moved(call, approved)
	case call.GetEffect() == toolv1.Effect_EFFECT_READ:
		return finished(call, lostResult(call, o.lost))
	default:
		next = g.records.awaiting(call, unknown)
		next.Reason = rpc.Message(o.lost)
	}
	return next
}

// save stores the outcome of the attempt at row.
func (g *gate) save(ctx context.Context, row recordRow, next *registryv1.Record) (recordRow, error) {
	if now, err := g.records.swap(ctx, row, next); err == nil {
		return now, nil
	}
	return g.settle(ctx, row.Value, next)
}

// settle stores an attempt's outcome however long that takes, even if others took
// the attempt for lost, unless a person or another attempt has moved it on.
func (g *gate) settle(ctx context.Context, attempt, next *registryv1.Record) (now recordRow, err error) {
	err = g.bus.Persist(ctx, "save a call's outcome", func() (err error) {
		_, now, err = g.records.update(ctx, attempt.GetId(), func(call *registryv1.Record) *registryv1.Record {
			if call.GetGate() != attempt.GetGate() || call.GetState() != started && (call.GetState() != unknown || next.GetState() == unknown) {
				return nil
			}
			next.Awaited = next.GetAwaited() || call.GetAwaited()
			return next
		})
		return err
	})
	return now, err
}
