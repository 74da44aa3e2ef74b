package a2adoor

import (
	"context"
	"iter"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/a2awire"
	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
	"github.com/parley-agents/parley/pkg/turn"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

func (x *exchange) hold() (context.Context, context.CancelFunc) {
	return x.Hold(func(cfg *config.Config, who *callerv1.Caller) bool { return door.Reaches(cfg, who, x.agent) })
}

// follow hands see each state of a task once, until the task ends or see returns
// false. Once it has seen the task, it outlasts any restart of the runtime.
func (h *handler) follow(ctx context.Context, req *taskv1.FollowRequest, see func(*taskv1.Task) bool) error {
	var last *taskv1.Task
	for giveUp := time.Now().Add(turn.AcceptWithin); ; {
		err := h.listen(ctx, req, func(task *taskv1.Task) bool {
			isNews := task.GetState() != last.GetState()
			last = task
			return !isNews || see(task)
		})
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case last != nil && status.Code(err) == codes.NotFound:
			return door.ErrWithdrawn
		case !turn.Interrupted(err) || last == nil && time.Now().After(giveUp):
			return err
		case last != nil:
			req = &taskv1.FollowRequest{
				Caller: req.GetCaller(), Agent: req.GetAgent(), WithMessage: req.GetWithMessage(), Subject: &taskv1.FollowRequest_Task{Task: last.GetId()},
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(turn.RetryAfter):
		}
	}
}

func (h *handler) listen(ctx context.Context, req *taskv1.FollowRequest, see func(*taskv1.Task) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := h.tasks.Follow(ctx, req)
	for err == nil {
		var resp *taskv1.FollowResponse
		if resp, err = stream.Recv(); err == nil && (!see(resp.GetTask()) || a2awire.Ended(resp.GetTask().GetState())) {
			return nil
		}
	}
	return err
}

// events is a task as it stands, and then its updates.
func (h *handler) events(x *exchange, req *taskv1.FollowRequest) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		ctx, leave := x.hold()
		defer leave()
		first := true
		err := h.follow(ctx, req, func(task *taskv1.Task) bool {
			events := eventsFor(task, first)
			first = false
			for _, event := range events {
				if !yield(event, nil) {
					return false
				}
			}
			return true
		})
		if err != nil {
			yield(nil, x.explain(err))
		}
	}
}

func eventsFor(task *taskv1.Task, first bool) []a2a.Event {
	if first {
		return []a2a.Event{a2awire.Task(task)}
	}
	return a2awire.Updates(task)
}

func failedStream(err error) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) { yield(nil, err) }
}
