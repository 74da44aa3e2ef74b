package agentruntime

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"time"

	"golang.org/x/net/http/httpguts"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/digest"
	"github.com/parley-agents/parley/pkg/egress"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
)

const (
	maxWebhookBytes = 16 << 10
	resolveWithin   = 2 * time.Second
)

func (a *taskAPI) SetWebhook(ctx context.Context, req *taskv1.SetWebhookRequest) (*taskv1.SetWebhookResponse, error) {
	t, err := a.reader.find(ctx, req.GetCaller(), req.GetAgent(), req.GetTask())
	if err != nil {
		return nil, err
	}
	hook, err := a.webhooks.vet(ctx, req.GetAgent(), cmp.Or(req.GetWebhook(), &taskv1.Webhook{}))
	if err == nil {
		err = a.webhooks.set(ctx, t, hook)
	}
	if err != nil {
		return nil, err
	}
	hook.Credentials = ""
	return &taskv1.SetWebhookResponse{Webhook: hook}, nil
}

func (a *taskAPI) ListWebhooks(ctx context.Context, req *taskv1.ListWebhooksRequest) (*taskv1.ListWebhooksResponse, error) {
	t, err := a.reader.find(ctx, req.GetCaller(), req.GetAgent(), req.GetTask())
	if err != nil {
		return nil, err
	}
	slots, err := a.webhooks.slots(ctx, t)
	resp := &taskv1.ListWebhooksResponse{}
	for _, s := range slots {
		if s.hook != nil {
			s.hook.Credentials = ""
			resp.Webhooks = append(resp.Webhooks, s.hook)
		}
	}
	return resp, err
}

func (a *taskAPI) DeleteWebhook(ctx context.Context, req *taskv1.DeleteWebhookRequest) (*taskv1.DeleteWebhookResponse, error) {
	t, err := a.reader.find(ctx, req.GetCaller(), req.GetAgent(), req.GetTask())
	if err == nil {
		err = a.webhooks.remove(ctx, t, req.GetId())
	}
	return &taskv1.DeleteWebhookResponse{}, err
}

// vet returns a caller's webhook with its defaults filled in, and nil for nil.
func (w *webhooks) vet(ctx context.Context, agent string, hook *taskv1.Webhook) (*taskv1.Webhook, error) {
	if hook == nil {
		return nil, nil
	}
	hook = proto.CloneOf(hook)
	if hook.Id = cmp.Or(hook.Id, digest.Of(hook.Url)); hook.Credentials != "" {
		hook.Scheme = cmp.Or(hook.Scheme, "Bearer")
	}
	switch {
	case proto.Size(hook) > maxWebhookBytes:
		return nil, status.Errorf(codes.InvalidArgument, "a push configuration has at most %d KiB", maxWebhookBytes>>10)
	case !httpguts.ValidHeaderFieldValue(hook.Token + hook.Scheme + hook.Credentials):
		return nil, status.Error(codes.InvalidArgument, "a push configuration's token and credentials go into headers, and may have no control characters")
	}
	return hook, w.checkAddress(ctx, agent, hook.Url)
}

// checkAddress refuses early what the guard would refuse now. A name that does
// not resolve may yet, and each delivery is judged again.
func (w *webhooks) checkAddress(ctx context.Context, agent, address string) error {
	u, err := url.Parse(address)
	if err != nil {
		u = &url.URL{}
	}
	ctx, cancel := context.WithTimeout(ctx, resolveWithin)
	defer cancel()
	_, err = w.guard.Check(ctx, w.policy(agent), u)
	switch refusal, refused := errors.AsType[*egress.RefusedError](err); {
	case !refused:
		return nil
	case refusal.Rule == egress.RuleURL:
		return status.Error(codes.InvalidArgument, "a push configuration needs the http or https URL of a server")
	default: // the reason may name a private address
		return status.Error(codes.InvalidArgument, "this deployment's egress rules do not admit that URL; use a public one, or ask the agent's owner")
	}
}

func (w *webhooks) policy(agent string) egress.Policy { return w.config.Current().Egress(agent) }
