package agentruntime

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/a2awire"
	"github.com/parley-agents/parley/pkg/bus"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

const (
	// A replica works on this many webhooks at once. Half may listen for their
	// task's next change; the tasks of any more are read every pushPoll.
	pushesAtOnce = 1024
	pushListen   = time.Minute
	pushPoll     = 5 * time.Second
)

// pusher posts tasks' changes to their webhooks. Each write of a webhook's row is
// one piece of work for a consumer that all replicas share: wait until the task
// is in another state than the row has, post it, and write the row again. So
// turns know nothing of webhooks, and a restart loses nothing.
type pusher struct {
	deps      service.Deps
	reader    taskReader
	webhooks  *webhooks
	auth      authv1.AuthServiceClient
	listening atomic.Int32
}

func newPusher(deps service.Deps, reader taskReader, webhooks *webhooks) *pusher {
	return &pusher{deps: deps, reader: reader, webhooks: webhooks, auth: authv1.NewAuthServiceClient(deps.RPC.Conn(rpc.Auth))}
}

func (p *pusher) run(ctx context.Context) {
	var pushes errgroup.Group
	pushes.SetLimit(pushesAtOnce)
	p.deps.Bus.Work(ctx, bus.TableStream(webhooksTable), jetstream.ConsumerConfig{Durable: "push", AckWait: leaseFor}, func(msg jetstream.Msg) {
		if !pushes.TryGo(func() error { return p.settle(ctx, msg) }) {
			_ = msg.NakWithDelay(pushPoll)
		}
	})
	_ = pushes.Wait() // a message whose acknowledgement is lost comes again
}

func (p *pusher) settle(ctx context.Context, msg jetstream.Msg) error {
	meta, err := msg.Metadata()
	if err != nil {
		return msg.Term()
	}
	row, err := p.webhooks.table.Row(ctx, &jetstream.RawStreamMsg{Subject: msg.Subject(), Sequence: meta.Sequence.Stream, Header: msg.Headers(), Data: msg.Data()})
	if err == nil && (row.Value == nil || a2awire.Ended(row.Value.GetTold())) {
		return msg.Ack()
	}
	again := time.Until(meta.Timestamp.Add(pushBackoff(row.Value.GetFailures())))
	if err == nil && (again <= 0 || row.Value.GetFailures() == 0) {
		release := keepLease(msg)
		again, err = p.advance(ctx, row)
		release()
	}
	switch {
	case errors.Is(err, bus.ErrConflict) || err == nil && again == 0: // the row's next write carries on
		return msg.Ack()
	case ctx.Err() != nil:
		return msg.Nak()
	case err != nil:
		p.deps.Log.Warn("a push notification is delayed", "task", row.Value.GetTask(), "error", err)
		again = pushPoll
	}
	return msg.NakWithDelay(again)
}

func keepLease(msg jetstream.Msg) (release func()) {
	done := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for ticks := time.Tick(renewEvery); ; {
			select {
			case <-done:
				return
			case <-ticks:
				_ = msg.InProgress() // if it is lost, the row's revision keeps a second worker from posting too
			}
		}
	})
	return func() {
		close(done)
		renewing.Wait()
	}
}

// advance takes a webhook one step on, or says when to try again. A webhook ends
// with its credential or its task, and only rests while its agent is unpublished.
func (p *pusher) advance(ctx context.Context, row bus.Row[taskv1.StoredWebhook]) (again time.Duration, err error) {
	who := row.Value.GetCaller()
	t, again, unread := p.news(ctx, row.Value)
	switch _, err := p.auth.Recheck(ctx, &authv1.RecheckRequest{Principal: who.GetPrincipal()}); {
	case status.Code(err) == codes.Unauthenticated:
		return 0, p.webhooks.put(ctx, row, nil)
	case err != nil:
		return 0, err
	case !p.reader.reaches(who, row.Value.GetAgent()), errors.Is(unread, errNotReached):
		return pushPoll, nil
	case errors.Is(unread, errNoTask):
		return 0, p.webhooks.put(ctx, row, nil)
	case unread != nil || again > 0:
		return again, unread
	}
	return 0, p.deliver(ctx, row, t)
}

// news returns the webhook's task if it has something to tell, or when to ask again.
func (p *pusher) news(ctx context.Context, stored *taskv1.StoredWebhook) (t *task, again time.Duration, err error) {
	ear := newEar(p.deps.Bus)
	defer ear.close()
	t, err = p.reader.open(ctx, stored.GetCaller(), stored.GetAgent(), stored.GetTask(), ear)
	if err != nil || t.state != stored.GetTold() {
		return t, 0, err
	}
	defer p.listening.Add(-1)
	if p.listening.Add(1) > pushesAtOnce/2 {
		return nil, pushPoll, nil
	}
	ctx, cancel := context.WithTimeout(ctx, pushListen)
	defer cancel()
	if err = p.reader.awaitChange(ctx, t, ear); err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, time.Millisecond, nil
	}
	return t, 0, err
}
