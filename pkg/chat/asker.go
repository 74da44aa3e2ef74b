package chat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/parley-agents/parley/pkg/approval"
	"github.com/parley-agents/parley/pkg/chat/termtext"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/turn"
)

// A turn that has not started after this long may be queued behind one that waits.
const queuedAfter = 500 * time.Millisecond

// asker puts to the person what a turn waits for, one thing at a time.
type asker struct {
	Options
	console console
	inbox   registryv1.ApprovalServiceClient
	key     atomic.Pointer[string]
	// waiting means that the turn is parked, or queued behind one that may be.
	waiting atomic.Bool
	parked  chan struct{}
	// named and namedPeers hold the waits that a console with no person was told of.
	named, namedPeers map[string]bool
}

func newAsker(o Options, c console) *asker {
	a := &asker{
		Options: o, console: c, inbox: registryv1.NewApprovalServiceClient(o.Stack),
		parked: make(chan struct{}, 1), named: map[string]bool{}, namedPeers: map[string]bool{},
	}
	a.waiting.Store(true)
	return a
}

func (a *asker) update(update *runtimev1.AskResponse) {
	switch event := update.GetEvent(); {
	case update.GetAccepted() != nil:
		a.key.Store(new(update.GetAccepted().GetThreadKey()))
	case event.GetStarted() != nil, event.GetOutput() != nil:
		a.waiting.Store(false)
	case event.GetParked() != nil:
		a.notice(event.GetParked().GetWaits()...)
	case update.GetLive().GetWait() != nil:
		a.notice(update.GetLive().GetWait())
	}
}

func (a *asker) notice(waits ...*registryv1.Wait) {
	a.waiting.Store(true)
	for _, wait := range waits {
		a.name(wait, a.named)
		delete(a.named, wait.GetId()+registryv1.State_STATE_ASKING.String()) // it may ask again
	}
	select {
	case a.parked <- struct{}{}:
	default:
	}
}

// name says how to decide a wait, where it cannot be asked.
func (a *asker) name(wait *registryv1.Wait, named map[string]bool) {
	key := wait.GetId() + wait.GetState().String()
	if a.console.canAsk() || named[key] {
		return
	}
	named[key] = true
	format := "%s waits for approval: parley approvals approve %s (or reject)"
	switch wait.GetState() {
	case registryv1.State_STATE_PENDING:
		say(a.console, termtext.Plain, "Waiting for another agent's reply. If that agent needs a person, `parley approvals list` shows why.")
		return
	case registryv1.State_STATE_UNKNOWN:
		format = "The outcome of %s is unknown. Check, then: parley approvals settle %s --retry, --done or --failed"
	case registryv1.State_STATE_ASKING:
		format = "%s asks a question: parley approvals answer %s 'JSON' (or reject)"
	default:
	}
	say(a.console, termtext.Plain, fmt.Sprintf(format, wait.GetName(), wait.GetId()))
}

func (a *asker) run(ctx context.Context) {
	for held := false; !held; held = a.waiting.Load() && a.key.Load() != nil {
		select {
		case <-ctx.Done():
			return
		case <-a.parked:
		case <-time.After(queuedAfter):
		}
	}
	latest := make(chan waits, 1)
	defer beside(ctx, func(ctx context.Context) { a.watch(ctx, latest) })()
	if errors.Is(a.attend(ctx, latest), io.EOF) {
		say(a.console, termtext.Dim, "The input has ended, so decide with `parley approvals list`.")
	}
}

// attend deals with what waits, until ctx or the input ends. What fails is asked again.
func (a *asker) attend(ctx context.Context, latest chan waits) error {
	decided := map[string]bool{} // the watch may not have heard of these yet
	for calls := waits(nil); ctx.Err() == nil; {
		select {
		case calls = <-latest:
		default:
		}
		i := slices.IndexFunc(calls, func(call *registryv1.Record) bool { return !decided[approval.WaitID(call)] })
		if i >= 0 && a.console.canAsk() {
			call := calls[i]
			err := a.put(ctx, call, &calls, latest)
			if decided[approval.WaitID(call)] = err == nil; errors.Is(err, io.EOF) {
				return err
			} else if err != nil {
				turn.Pause(ctx)
			}
			continue
		}
		a.namePeers(calls)
		select {
		case <-ctx.Done():
		case calls = <-latest:
		}
	}
	return nil
}

// namePeers names the waits that are no events of this thread.
func (a *asker) namePeers(calls waits) {
	for _, call := range calls {
		if call.GetOrigin().GetThreadKey() != *a.key.Load() {
			a.name(&registryv1.Wait{Id: call.GetId(), Name: call.GetName(), State: call.GetState()}, a.namedPeers)
		}
	}
}

// put asks about call until the person decides, here or elsewhere, and keeps calls up to date meanwhile.
func (a *asker) put(ctx context.Context, call *registryv1.Record, calls *waits, latest chan waits) error {
	asking, withdraw := context.WithCancel(ctx)
	defer withdraw()
	stop := beside(asking, func(ctx context.Context) {
		defer withdraw()
		for calls.has(call) && ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case *calls = <-latest:
			}
		}
	})
	req, summary, err := a.decision(asking, call)
	if asking.Err() != nil && !errors.Is(context.Cause(ctx), ErrInterrupted) && a.decidedElsewhere(ctx, call) {
		say(a.console, termtext.Dim, "That call of "+call.GetName()+" was decided elsewhere.")
	}
	if stop(); err != nil {
		return err
	}
	req.Id, req.Attempts = call.GetId(), new(call.GetAttempts())
	resp, err := a.inbox.Decide(ctx, req)
	switch {
	case err != nil && ctx.Err() == nil:
		say(a.console, termtext.Red, "✗ "+rpc.Message(err))
	case resp.GetRule() != nil:
		say(a.console, termtext.Dim, fmt.Sprintf("%s. To undo: parley approvals forget %s", summary, resp.GetRule().GetId()))
	}
	return err
}
