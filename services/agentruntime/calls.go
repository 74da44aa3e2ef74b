package agentruntime

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/config"
	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
)

const (
	parallelCalls = 16
	livePreview   = 1 << 10
)

// answer is the gate's last word on one call: a result, a wait or an error.
type answer struct {
	index int
	*registryv1.CallResponse
	err   error
	began *timestamppb.Timestamp
}

func (w *worker) callID(index int) string {
	return w.thread.Key.CallID(w.turn.Seq, w.turn.Steps, index)
}

// callTools makes a step's open calls in parallel, and parks if any must wait.
// Each result is saved as it comes, but for the last, which is saved with what
// follows: if that is lost, the gate has the result or the call was a read.
func (w *worker) callTools(ctx, work context.Context, cfg *config.Config, open []int) error {
	setup, err := w.setups.load(work, w.turn.Setup)
	if err != nil {
		return err
	}
	work, stop := context.WithCancel(work)
	b := &batch{worker: w, answers: make(chan answer, len(open)), slots: make(chan struct{}, parallelCalls)}
	defer b.calls.Wait()
	defer stop()

	parked := &threadv1.Parked{Asked: w.thread.Read()}
	for _, index := range setup.unblocked(w.turn.Calls, open) {
		b.ask(work, index)
	}
	w.fresh = false
	for b.outstanding > 0 {
		var woken <-chan struct{}
		if len(b.waiting) > 0 {
			woken = w.interrupt.woken
		}
		select {
		case <-woken:
			b.askAgain(work)
		case a := <-b.answers:
			if err := b.take(ctx, cfg, a); err != nil {
				return err
			}
		}
	}
	if b.failure != nil || len(b.waiting) == 0 {
		return b.failure
	}
	for _, a := range b.waiting {
		parked.Waits = append(parked.Waits, a.GetWait())
	}
	w.record(&threadv1.Event{Kind: &threadv1.Event_Parked{Parked: parked}})
	return w.commit(ctx)
}

// batch is the calls of one step.
type batch struct {
	*worker
	calls       sync.WaitGroup
	answers     chan answer
	slots       chan struct{}
	outstanding int
	waiting     []answer
	failure     error
}

func (b *batch) ask(ctx context.Context, index int) {
	req := b.callRequest(index)
	b.outstanding++
	b.calls.Go(func() {
		b.slots <- struct{}{}
		defer func() { <-b.slots }()
		began := timestamppb.Now()
		resp, err := b.call(ctx, req)
		b.answers <- answer{index, resp, err, began}
	})
}

func (b *batch) askAgain(ctx context.Context) {
	for _, a := range b.waiting {
		b.ask(ctx, a.index)
	}
	b.waiting = nil
}

func (b *batch) take(ctx context.Context, cfg *config.Config, a answer) error {
	switch b.outstanding--; {
	case a.err != nil:
		b.failure = cmp.Or(b.failure, a.err)
	case a.GetWait() != nil:
		if b.waiting = append(b.waiting, a); b.outstanding > 0 {
			b.tell(&threadv1.Live{Kind: &threadv1.Live_Wait{Wait: a.GetWait()}})
		}
	default:
		if err := b.recordResult(ctx, cfg, a.index, a.GetResult(), a.began); err != nil || b.outstanding == 0 && len(b.turn.Open()) == len(b.waiting) {
			return err
		}
		return b.commit(ctx)
	}
	return nil
}

func (w *worker) callRequest(index int) *registryv1.CallRequest {
	req, call := w.turn.Request, w.turn.Calls[index]
	return &registryv1.CallRequest{
		Caller: req.GetCaller(), Id: w.callID(index), Name: call.GetName(), Arguments: call.GetArguments(), Again: !w.fresh,
		Restored: w.restored.Has(w.thread.Key, w.turn.Seq),
		Origin: &toolv1.Origin{
			Agent: req.GetAgent(), ThreadKey: string(w.thread.Key), Thread: req.GetThread(), Project: req.GetProject(), Workspace: req.GetWorkspace(),
		},
	}
}

func (w *worker) call(ctx context.Context, req *registryv1.CallRequest) (*registryv1.CallResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := w.registry.Call(ctx, req)
	for err == nil {
		var resp *registryv1.CallResponse
		if resp, err = stream.Recv(); resp.GetProgress() != nil {
			w.tell(&threadv1.Live{Kind: &threadv1.Live_Progress{Progress: resp.GetProgress()}})
		} else if err == nil {
			return resp, nil
		}
	}
	if errors.Is(err, io.EOF) {
		err = status.Error(codes.Unavailable, "the gate went away")
	}
	return nil, err
}

func (w *worker) recordResult(ctx context.Context, cfg *config.Config, index int, result *toolv1.Result, began *timestamppb.Timestamp) error {
	call := w.turn.Calls[index]
	message := &modelv1.Message{Role: modelv1.Role_ROLE_TOOL, CallId: call.GetId(), Tool: call.GetName(), IsError: result.GetIsError()}
	message.Text, message.Images = toolresult.Read(result)
	event := &threadv1.CallResult{Index: uint32(index), Message: message}
	if len(message.Text) > alwaysInline {
		if err := w.storeIfOversized(ctx, cfg, event); err != nil {
			return err
		}
	}
	w.record(&threadv1.Event{Began: began, Kind: &threadv1.Event_Result{Result: event}})
	w.tell(&threadv1.Live{Kind: &threadv1.Live_Finished{Finished: &threadv1.Finished{
		CallId: call.GetId(), Tool: call.GetName(), IsError: message.IsError, Preview: message.Text[:runeStart(message.Text, livePreview)],
	}}})
	return nil
}
