package agentruntime

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/pause"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/traceparent"
	"github.com/parley-agents/parley/pkg/turn"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

const (
	passingRetry = 250 * time.Millisecond
	agentGrace   = 10 * time.Second
)

var errTimeUp = errors.New("the turn's time is up")

// worker advances one thread while it holds the lease.
type worker struct {
	*means
	thread    *journal.Thread
	lease     uint64
	interrupt *interrupter

	turn *journal.Turn
	// log names the turn's trace.
	log hclog.Logger
	// began is when the turn would have begun, had it never waited.
	began time.Time
	// fresh means that the turn's open calls were written by this worker and never sent.
	fresh bool
}

// run returns nil once the thread is idle or parked.
func (w *worker) run(ctx context.Context) error {
	for turn := w.thread.Next(); turn != nil; turn = w.thread.Next() {
		if err := w.commit(ctx); err != nil {
			return err
		}
		w.turn, w.began, w.fresh = turn, time.Now().Add(-turn.Active), false
		ctx, op := w.telemetry.Turn(ctx, turn.Request, string(w.thread.Key))
		w.log = traceparent.Log(ctx, w.means.log)
		err := w.advance(ctx)
		outcome := w.standing(err)
		op.End(outcome, turn.Ended.GetOutcome() == threadv1.Outcome_OUTCOME_FAILED)
		if w.log.IsDebug() {
			w.log.Debug("worked on a turn", "agent", turn.Request.GetAgent(), "thread", w.thread.Key, "outcome", outcome)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// advance works on w.turn for as long as it is the thread's next.
func (w *worker) advance(ctx context.Context) (err error) {
	for err == nil && w.thread.Next() == w.turn {
		switch {
		case w.turn.Ended != nil:
			err = w.deliver(ctx)
		case w.turn.Cancelled():
			err = w.end(ctx, threadv1.Outcome_OUTCOME_CANCELLED, "the turn was cancelled")
		default:
			active := time.Since(w.began)
			err = w.weigh(ctx, w.step(ctx), active)
		}
	}
	return err
}

// standing is a word for where advance left the turn.
func (w *worker) standing(err error) string {
	switch {
	case err != nil:
		return "interrupted"
	case w.turn.Ended == nil:
		return "waiting"
	default:
		return turn.OutcomeName(w.turn.Ended.GetOutcome())
	}
}

// step takes the turn one step on. Its work ends with the turn's time or a
// cancel; its commits end only with the replica.
func (w *worker) step(ctx context.Context) (err error) {
	defer func() {
		if p := recover(); p != nil { // or the turn would crash every replica in turn
			w.log.Error("panic in a turn", "thread", w.thread.Key, "panic", p, "stack", string(debug.Stack()))
			err = errors.New("Parley failed; its log has the details")
		}
	}()
	cfg := w.config.Current()
	agent := cfg.Agents[w.turn.Request.GetAgent()]
	if agent == nil {
		return w.awaitAgent(ctx)
	}
	// The gate judges the credential of a call that has waited.
	if w.fresh || len(w.turn.Open()) == 0 {
		if err := w.credentials.check(ctx, w.turn.Request.GetCaller(), w.turn.Request.GetAgent()); err != nil {
			return err
		}
	}
	work, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w.interrupt.arm(w.turn, stop)
	left := time.Duration(agent.Limits.TurnMinutes*float64(time.Minute)) - time.Since(w.began)
	defer time.AfterFunc(left, func() { stop(errTimeUp) }).Stop()

	switch open := w.turn.Open(); {
	case left <= 0:
		stop(errTimeUp)
		err = errTimeUp
	case w.turn.Setup == "":
		err = w.start(work, cfg)
	case len(open) > 0:
		err = w.callTools(ctx, work, cfg, open)
	default:
		err = w.think(ctx, work, cfg, agent)
	}
	switch cause := context.Cause(work); {
	case err == nil || cause == nil || errors.Is(err, journal.ErrSuperseded):
		return err
	case errors.Is(cause, errTimeUp) && left > 0: // the next step judges, with outages left out
		return nil
	case errors.Is(cause, errTimeUp):
		return fmt.Errorf("the turn ran for more than %g minutes (limits.turn_minutes)", agent.Limits.TurnMinutes)
	default:
		return cause
	}
}

// awaitAgent gives a file that an editor or a checkout has moved away time to come back.
func (w *worker) awaitAgent(ctx context.Context) error {
	for grace := time.After(agentGrace); ; {
		cfg, replaced := w.config.Watch()
		if cfg.Agents[w.turn.Request.GetAgent()] != nil {
			return nil
		}
		select {
		case <-replaced:
		case <-ctx.Done():
			return ctx.Err()
		case <-grace:
			return fmt.Errorf("the agent %s no longer exists", w.turn.Request.GetAgent())
		}
	}
}

// weigh decides what a step's error means: try again, fail the turn, or leave it.
func (w *worker) weigh(ctx context.Context, err error, activeBefore time.Duration) error {
	switch {
	case err == nil || errors.Is(err, journal.ErrSuperseded):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, errInterrupted):
		return w.store.Listen(ctx, w.thread)
	case isPassing(err):
		w.tellRetry(err)
		err = pause.For(ctx, passingRetry)
		w.began = time.Now().Add(-activeBefore) // Parley's own outage is not the turn's time
		return err
	default:
		return w.end(ctx, threadv1.Outcome_OUTCOME_FAILED, rpc.Message(err))
	}
}

// isPassing reports whether one of Parley's own parts is away.
func isPassing(err error) bool {
	code := status.Code(err)
	return errors.Is(err, bus.ErrUnavailable) || code == codes.Unavailable || code == codes.Aborted || code == codes.Canceled
}

// start fixes the turn's setup. The event is stored with the model's first output.
func (w *worker) start(ctx context.Context, cfg *config.Config) error {
	setup, err := w.setups.prepare(ctx, cfg, w.turn.Request)
	if err == nil {
		w.record(&threadv1.Event{Kind: &threadv1.Event_Started{Started: &threadv1.Started{Setup: setup}}})
	}
	return err
}

func (w *worker) record(event *threadv1.Event) {
	event.At = timestamppb.Now()
	w.thread.Record(w.turn, time.Since(w.began), event)
}

// commit does not count against the turn's time, however long the store is away.
func (w *worker) commit(ctx context.Context) error {
	defer func(start time.Time) { w.began = w.began.Add(time.Since(start)) }(time.Now())
	return w.store.Commit(ctx, w.thread, w.lease)
}

// tell passes an event that is not stored to a person who may be watching.
func (w *worker) tell(live *threadv1.Live) {
	if caller.IsPerson(w.turn.Request.GetCaller()) {
		live.Turn = w.turn.Seq
		w.store.Tell(w.thread.Key, live)
	}
}

func (w *worker) tellRetry(cause error) {
	reason := w.secrets.Mask.Text(rpc.Message(cause))
	w.log.Debug("trying again", "thread", w.thread.Key, "error", reason)
	w.tell(&threadv1.Live{Kind: &threadv1.Live_Retry{Retry: reason}})
}
