package chat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/chat/termtext"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

// While a turn waits, the inbox is looked at this often: a peer's wait, and a
// decision made elsewhere, are no events of this thread.
const lookEvery = 500 * time.Millisecond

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
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.parked:
		case <-time.After(lookEvery):
		}
		if a.waiting.Load() && a.key.Load() != nil && errors.Is(a.look(ctx), io.EOF) {
			say(a.console, termtext.Dim, "The input has ended, so decide with `parley approvals list`.")
			return
		}
	}
}

// look deals with the first thing that waits. What fails is tried at the next look.
func (a *asker) look(ctx context.Context) error {
	calls, err := a.pending(ctx)
	for _, call := range calls {
		switch {
		case !a.holdsUp(ctx, call):
		case a.console.canAsk():
			return a.put(ctx, call)
		case call.GetOrigin().GetThreadKey() != *a.key.Load():
			a.name(&registryv1.Wait{Id: call.GetId(), Name: call.GetName(), State: call.GetState()}, a.namedPeers)
		}
	}
	return err
}

func (a *asker) pending(ctx context.Context) (calls []*registryv1.Record, err error) {
	stream, err := a.inbox.ListApprovals(ctx, &registryv1.ListApprovalsRequest{})
	if err != nil {
		return nil, err
	}
	for {
		resp, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return calls, nil
		} else if err != nil {
			return nil, err
		}
		calls = append(calls, resp.GetRecord())
	}
}

// holdsUp reports whether call is this thread's, or that of a peer who works for
// it. The name of a peer's thread ends in the key of the thread that asked.
func (a *asker) holdsUp(ctx context.Context, call *registryv1.Record) bool {
	key, name, via := call.GetOrigin().GetThreadKey(), call.GetOrigin().GetThread(), call.GetCaller().GetVia()
	if len(via) > 0 && via[0] != a.Agent {
		return false
	}
	for i, agent := range slices.Backward(via) {
		if key = strings.TrimPrefix(name, "agent::"+agent+"::"); i > 0 {
			name = a.threadName(ctx, agent, key)
		}
	}
	return key == *a.key.Load()
}

func (a *asker) threadName(ctx context.Context, agent, key string) string {
	resp, _ := runtimev1.NewRuntimeServiceClient(a.Stack).ListThreads(ctx, &runtimev1.ListThreadsRequest{Agent: agent}) // the next look tries again
	for _, t := range resp.GetThreads() {
		if t.GetKey() == key {
			return t.GetName()
		}
	}
	return ""
}

// put asks about call until the person decides, here or elsewhere.
func (a *asker) put(ctx context.Context, call *registryv1.Record) error {
	asking, withdraw := context.WithCancel(ctx)
	defer withdraw()
	stop := beside(asking, func(ctx context.Context) {
		a.awaitChange(ctx, call)
		withdraw()
	})
	req, summary, err := a.decision(asking, call)
	if asking.Err() != nil && !errors.Is(context.Cause(ctx), ErrInterrupted) && !a.waits(context.WithoutCancel(ctx), call) {
		say(a.console, termtext.Dim, "That call of "+call.GetName()+" was decided elsewhere.")
	}
	if stop(); err != nil {
		return err
	}
	req.Id = call.GetId()
	resp, err := a.inbox.Decide(ctx, req)
	switch {
	case err != nil && ctx.Err() == nil:
		say(a.console, termtext.Red, "✗ "+rpc.Message(err))
	case resp.GetRule() != nil:
		say(a.console, termtext.Dim, fmt.Sprintf("%s. To undo: parley approvals forget %s", summary, resp.GetRule().GetId()))
	}
	return err
}

func (a *asker) awaitChange(ctx context.Context, call *registryv1.Record) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookEvery):
		}
		if !a.waits(ctx, call) {
			return
		}
	}
}

// waits reports whether call stands as it did. Without an answer, it is taken to.
func (a *asker) waits(ctx context.Context, call *registryv1.Record) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	calls, err := a.pending(ctx)
	return err != nil || slices.ContainsFunc(calls, func(now *registryv1.Record) bool {
		return now.GetId() == call.GetId() && now.GetState() == call.GetState() && proto.Equal(now.GetQuestion(), call.GetQuestion())
	})
}
