package agentruntime

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/a2awire"
	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/egress"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
)

const (
	pushAttempts = 8
	pushTimeout  = 10 * time.Second
)

var errPushRefused = errors.New("the webhook refuses it")

// pushBackoff is the pause after a number of failures: 1 s, 3 s, 9 s, and 18 minutes in all.
func pushBackoff(failures uint32) time.Duration {
	pause := time.Second
	for range max(failures, 1) - 1 {
		pause *= 3
	}
	return pause
}

// deliver posts how a task stands, and records that in the webhook's row. It
// returns bus.ErrConflict if the row has been written since it was read.
func (p *pusher) deliver(ctx context.Context, row bus.Row[taskv1.StoredWebhook], t *task) error {
	hook, err := p.webhooks.seal.open(ctx, row.Value)
	if err != nil {
		return err
	}
	if now, err := p.webhooks.table.Get(ctx, row.Key); err != nil {
		return err
	} else if now.Revision != row.Revision {
		return bus.ErrConflict
	}
	failure := p.post(ctx, hook, t)
	if failure != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	next := proto.CloneOf(row.Value)
	if next.Failures++; !worthRepeating(failure) || next.Failures >= pushAttempts {
		next.Told, next.Failures = t.state, 0
	}
	p.note(hook, t, failure)
	return p.webhooks.put(context.WithoutCancel(ctx), row, next)
}

func worthRepeating(err error) bool {
	_, refused := errors.AsType[*egress.RefusedError](err)
	_, redirected := errors.AsType[*egress.RedirectError](err)
	return err != nil && !refused && !redirected && !errors.Is(err, errPushRefused)
}

// post's errors leave out the URL, which may hold a secret.
func (p *pusher) post(ctx context.Context, hook *taskv1.Webhook, t *task) error {
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	client, err := p.webhooks.guard.Client(p.webhooks.policy(t.req.GetAgent()))
	if err != nil {
		return err
	}
	req, err := a2awire.Notification(ctx, hook, t.view(false))
	if err != nil {
		return errPushRefused
	}
	resp, err := client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch code := resp.StatusCode; {
	case code < http.StatusMultipleChoices:
		return nil
	case code >= http.StatusInternalServerError, code == http.StatusRequestTimeout, code == http.StatusTooManyRequests:
		return fmt.Errorf("the webhook answered %d", code)
	default:
		return fmt.Errorf("%w with %d", errPushRefused, code)
	}
}

func (p *pusher) note(hook *taskv1.Webhook, t *task, failure error) {
	record := auditlog.By(t.req.GetCaller(), "task.pushed", "")
	record.Agent, record.Thread, record.Call, record.Outcome = t.req.GetAgent(), t.req.GetThread(), t.req.GetId(), "ok"
	if u, err := url.Parse(hook.GetUrl()); err == nil {
		record.Target = u.Host
	}
	if _, redirected := errors.AsType[*egress.RedirectError](failure); redirected {
		failure = errors.New("the webhook redirects, which is not followed")
	}
	if failure != nil {
		record.Outcome, record.Result = "failed", quoted(failure.Error())
	}
	p.deps.Audit.Note(record)
}
