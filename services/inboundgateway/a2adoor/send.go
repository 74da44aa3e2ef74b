package a2adoor

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/a2awire"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
)

var errHeldLongEnough = errors.New("the call has been held for long enough")

func invalid(text string) error { return a2a.NewError(a2a.ErrInvalidParams, text) }

// SendMessage returns the task when it ends, or as it stands after hold_seconds.
func (h *handler) SendMessage(ctx context.Context, send *a2a.SendMessageRequest) (a2a.SendMessageResult, error) {
	x := exchangeOf(ctx)
	req, err := h.followRequest(ctx, send)
	if err != nil {
		return nil, err
	}
	held, leave := x.hold()
	defer leave()
	held, stop := context.WithCancelCause(held)
	defer stop(nil)
	clock := time.AfterFunc(time.Hour, func() { stop(errHeldLongEnough) })
	defer clock.Stop()

	var last *taskv1.Task
	err = h.follow(held, req, func(task *taskv1.Task) bool {
		if last == nil { // the time counts from when there is a task to return
			clock.Reset(h.porch.HoldFor())
		}
		last = task
		return send.Config == nil || !send.Config.ReturnImmediately
	})
	if err != nil && (last == nil || !errors.Is(err, errHeldLongEnough)) {
		return nil, x.explain(err)
	}
	return a2awire.Task(last), nil
}

// SendStreamingMessage stays open through waits for a person, until the task ends.
func (h *handler) SendStreamingMessage(ctx context.Context, send *a2a.SendMessageRequest) iter.Seq2[a2a.Event, error] {
	req, err := h.followRequest(ctx, send)
	if err != nil {
		return failedStream(err)
	}
	return h.events(exchangeOf(ctx), req)
}

func (h *handler) followRequest(ctx context.Context, send *a2a.SendMessageRequest) (req *taskv1.FollowRequest, err error) {
	x, m := exchangeOf(ctx), send.Message
	if m == nil || m.ID == "" || m.Role != a2a.MessageRoleUser && m.Role != a2a.MessageRoleAgent {
		return nil, invalid("a message with a messageId, a role and parts is needed")
	}
	req = &taskv1.FollowRequest{Caller: x.Caller, Agent: x.agent}
	if config := send.Config; config != nil {
		req.Webhook = a2awire.Webhook(config.PushConfig, x.version)
		if req.WithMessage, err = wantsHistory(config.HistoryLength, false); err != nil {
			return nil, err
		}
	}
	x.restoreData(m.Parts)
	message := &taskv1.Message{Id: m.ID, Context: m.ContextID}
	if message.Text, message.Images, err = a2awire.ReadParts(m.Parts); err != nil {
		return nil, err
	}
	if m.TaskID != "" {
		req.Subject = &taskv1.FollowRequest_Task{Task: string(m.TaskID)}
		return req, h.checkJoin(ctx, m)
	}
	req.Subject = &taskv1.FollowRequest_Message{Message: message}
	return req, nil
}

// checkJoin admits a message to a task only as a way back to its wait, whose
// status says that such a message goes no further.
func (h *handler) checkJoin(ctx context.Context, m *a2a.Message) error {
	task, err := h.get(ctx, m.TaskID, false)
	switch {
	case err != nil:
		return err
	case m.ContextID != "" && m.ContextID != task.GetContext():
		return invalid("the task belongs to another context")
	case task.GetState() != taskv1.State_STATE_WAITING:
		return a2a.NewError(a2a.ErrUnsupportedOperation,
			"this task takes no more messages: get it for its result, or go on by sending its contextId and no taskId")
	}
	return nil
}

// restoreData gives data parts their bytes as they were sent. The SDK decodes
// them, which rounds large integers.
func (x *exchange) restoreData(parts a2a.ContentParts) {
	isData := func(part *a2a.Part) bool { return part != nil && part.Data() != nil }
	if !slices.ContainsFunc(parts, isData) {
		return
	}
	var sent struct {
		REST   sentParams `json:",embed"`
		Params sentParams `json:"params"`
	}
	err := json.Unmarshal(x.body, &sent)
	raw := sent.REST.Message.Parts
	if x.isRPC() {
		raw = sent.Params.Message.Parts
	}
	for i, part := range parts {
		if err == nil && isData(part) && i < len(raw) && raw[i].Data != nil {
			part.Content = a2a.Data{Value: raw[i].Data}
		}
	}
}

type sentParams struct {
	Message struct {
		Parts []struct {
			Data jsontext.Value `json:"data"`
		} `json:"parts"`
	} `json:"message"`
}
