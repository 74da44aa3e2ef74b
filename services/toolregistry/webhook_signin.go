package toolregistry

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/bus"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

// Anybody can ask to sign in, so these notices are few, and hold no word of the asker's.
const (
	signInNotices     = 5
	signInNoticeEvery = 5 * time.Minute
)

// hearSignIns returns this replica's share of the requests to sign in, until ctx
// ends. Those that find the channel full are dropped: a notice is on its way.
func (w *webhook) hearSignIns(ctx context.Context) (<-chan *authv1.Consent, error) {
	requests := make(chan *authv1.Consent, signInNotices)
	sub, err := w.deps.Bus.NATS.QueueSubscribe(bus.ConsentRequested, rpc.Registry, func(msg *nats.Msg) {
		if request := new(authv1.Consent); proto.Unmarshal(msg.Data, request) == nil {
			select {
			case requests <- request:
			default:
			}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", bus.ConsentRequested, err)
	}
	context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	return requests, nil
}

func (w *webhook) tellOfSignIns(ctx context.Context, requests <-chan *authv1.Consent) {
	pace := rate.NewLimiter(rate.Every(signInNoticeEvery), signInNotices)
	for {
		select {
		case <-ctx.Done():
			return
		case request := <-requests:
			if hook := w.deps.Config.Current().Deployment.Approvals.Webhook; hook.URL != "" && pace.Wait(ctx) == nil {
				if err := w.send(ctx, hook, request.GetId(), signInNotice(request)); err != nil {
					w.deps.Log.Warn("the approvals webhook failed", "request", request.GetId(), "error", err)
				}
			}
		}
	}
}

func signInNotice(request *authv1.Consent) notice {
	return notice{
		Type: noticeType, Kind: "sign-in", ID: request.GetId(), Expires: request.GetExpires().AsTime(),
		Text: "An application asks to sign in. See `parley clients waiting`.",
	}
}
