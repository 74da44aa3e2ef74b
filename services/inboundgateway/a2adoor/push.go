package a2adoor

import (
	"context"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/parley-agents/parley/pkg/a2awire"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
)

// CreateTaskPushConfig adds a configuration, or replaces the one with its id.
func (h *handler) CreateTaskPushConfig(ctx context.Context, config *a2a.PushConfig) (*a2a.PushConfig, error) {
	x := exchangeOf(ctx)
	resp, err := h.tasks.SetWebhook(ctx, &taskv1.SetWebhookRequest{
		Caller: x.Caller, Agent: x.agent, Task: text(config.TaskID), Webhook: a2awire.Webhook(config, x.version),
	})
	return a2awire.PushConfig(config.TaskID, resp.GetWebhook()), x.explain(err)
}

// ListTaskPushConfigs needs no pages, since a task has few.
func (h *handler) ListTaskPushConfigs(ctx context.Context, req *a2a.ListTaskPushConfigRequest) (*a2a.ListTaskPushConfigResponse, error) {
	x := exchangeOf(ctx)
	resp, err := h.tasks.ListWebhooks(ctx, &taskv1.ListWebhooksRequest{Caller: x.Caller, Agent: x.agent, Task: text(req.TaskID)})
	list := &a2a.ListTaskPushConfigResponse{Configs: []*a2a.PushConfig{}}
	for _, hook := range resp.GetWebhooks() {
		list.Configs = append(list.Configs, a2awire.PushConfig(req.TaskID, hook))
	}
	if err == nil && len(list.Configs) == 0 && x.isLegacy() {
		x.rewrite = [2]string{`"result":null`, `"result":[]`}
	}
	return list, x.explain(err)
}

// GetTaskPushConfig takes no id to mean the first, as 0.3 allows.
func (h *handler) GetTaskPushConfig(ctx context.Context, req *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	list, err := h.ListTaskPushConfigs(ctx, &a2a.ListTaskPushConfigRequest{TaskID: req.TaskID})
	if err != nil {
		return nil, err
	}
	for _, config := range list.Configs {
		if config.ID == req.ID || req.ID == "" {
			return config, nil
		}
	}
	return nil, a2a.NewError(a2a.ErrTaskNotFound, "the task has no such push configuration")
}

// DeleteTaskPushConfig may be repeated.
func (h *handler) DeleteTaskPushConfig(ctx context.Context, req *a2a.DeleteTaskPushConfigRequest) error {
	x := exchangeOf(ctx)
	_, err := h.tasks.DeleteWebhook(ctx, &taskv1.DeleteWebhookRequest{Caller: x.Caller, Agent: x.agent, Task: text(req.TaskID), Id: text(req.ID)})
	switch {
	case err != nil:
	case x.isLegacy():
		x.rewrite = [2]string{`{`, `{"result":null,`}
	case x.isRPC():
		x.rewrite = [2]string{`{`, `{"result":{},`}
	default:
		_, _ = x.Write([]byte("{}\n")) // the SDK writes no body
	}
	return x.explain(err)
}
