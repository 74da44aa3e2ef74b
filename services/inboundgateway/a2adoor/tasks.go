package a2adoor

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/a2awire"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

const (
	usualPage = 50
	maxPage   = 100
)

// handler is an a2asrv.RequestHandler over the runtime's tasks. Every error that
// it returns is fit for the caller, to whom the SDK sends it.
type handler struct {
	porch *door.Porch
	tasks taskv1.TaskServiceClient
}

// text makes a value from a URL, which can hold any bytes, fit for a contract.
func text[S ~string](s S) string { return strings.ToValidUTF8(string(s), "\uFFFD") }

// wantsHistory reads a historyLength. A task's history is the message that began it.
func wantsHistory(length *int, unset bool) (bool, error) {
	switch {
	case length == nil:
		return unset, nil
	case *length < 0:
		return false, invalid("historyLength cannot be negative")
	}
	return *length > 0, nil
}

func (h *handler) get(ctx context.Context, id a2a.TaskID, withMessage bool) (*taskv1.Task, error) {
	if id == "" {
		return nil, invalid("a task's id is needed")
	}
	x := exchangeOf(ctx)
	resp, err := h.tasks.GetTask(ctx, &taskv1.GetTaskRequest{Caller: x.Caller, Agent: x.agent, Task: text(id), WithMessage: withMessage})
	return resp.GetTask(), x.explain(err)
}

// GetTask returns one of the caller's own tasks.
func (h *handler) GetTask(ctx context.Context, req *a2a.GetTaskRequest) (*a2a.Task, error) {
	withMessage, err := wantsHistory(req.HistoryLength, true)
	if err != nil {
		return nil, err
	}
	task, err := h.get(ctx, req.ID, withMessage)
	if err != nil {
		return nil, err
	}
	return a2awire.Task(task), nil
}

// CancelTask may be repeated.
func (h *handler) CancelTask(ctx context.Context, req *a2a.CancelTaskRequest) (*a2a.Task, error) {
	x := exchangeOf(ctx)
	resp, err := h.tasks.CancelTask(ctx, &taskv1.CancelTaskRequest{Caller: x.Caller, Agent: x.agent, Task: text(req.ID)})
	if err != nil {
		return nil, x.explain(err)
	}
	if state := resp.GetTask().GetState(); a2awire.Ended(state) && state != taskv1.State_STATE_CANCELLED {
		return nil, a2a.NewError(a2a.ErrTaskNotCancelable, "the task has ended")
	}
	return a2awire.Task(resp.GetTask()), nil
}

// SubscribeToTask starts with the task as it stands.
func (h *handler) SubscribeToTask(ctx context.Context, req *a2a.SubscribeToTaskRequest) iter.Seq2[a2a.Event, error] {
	task, err := h.get(ctx, req.ID, false)
	if err == nil && a2awire.Ended(task.GetState()) {
		err = a2a.NewError(a2a.ErrUnsupportedOperation, "the task has ended; get it for its result")
	}
	if err != nil {
		return failedStream(err)
	}
	x := exchangeOf(ctx)
	return h.events(x, &taskv1.FollowRequest{Caller: x.Caller, Agent: x.agent, Subject: &taskv1.FollowRequest_Task{Task: task.GetId()}})
}

// ListTasks lists the caller's own tasks with this agent, the latest first.
func (h *handler) ListTasks(ctx context.Context, list *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	x := exchangeOf(ctx)
	req, err := x.listRequest(list)
	if err != nil {
		return nil, err
	}
	page, possible := &a2a.ListTasksResponse{Tasks: []*a2a.Task{}, PageSize: int(req.GetPageSize())}, false
	if req.State, possible = a2awire.StateOf(list.Status); !possible {
		return page, nil
	}
	resp, err := h.tasks.ListTasks(ctx, req)
	page.TotalSize, page.NextPageToken = int(resp.GetTotal()), resp.GetNextPageToken()
	for _, t := range resp.GetTasks() {
		task := a2awire.Task(t)
		if page.Tasks = append(page.Tasks, task); !list.IncludeArtifacts {
			task.Artifacts = nil
		}
	}
	return page, x.explain(err)
}

func (x *exchange) listRequest(list *a2a.ListTasksRequest) (req *taskv1.ListTasksRequest, err error) {
	if list.PageSize < 0 || list.PageSize > maxPage {
		return nil, invalid("pageSize is from 1 to 100")
	}
	req = &taskv1.ListTasksRequest{
		Caller: x.Caller, Agent: x.agent, Context: text(list.ContextID), PageSize: uint32(cmp.Or(list.PageSize, usualPage)), PageToken: text(list.PageToken),
	}
	if list.StatusTimestampAfter != nil {
		req.UpdatedSince = timestamppb.New(*list.StatusTimestampAfter)
	}
	req.WithMessage, err = wantsHistory(list.HistoryLength, false)
	return req, err
}

// GetExtendedAgentCard refuses, since a token earns no more than the public card.
func (h *handler) GetExtendedAgentCard(context.Context, *a2a.GetExtendedAgentCardRequest) (*a2a.AgentCard, error) {
	return nil, a2a.NewError(a2a.ErrUnsupportedOperation, "this agent has only its public card")
}
