package audit

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/parley-agents/parley/pkg/bus"
)

// storeDelay lets NATS store a message that it has announced.
const storeDelay = 10 * time.Millisecond

// watcher says when the stream may have grown. It asks NATS for one message at
// a time, so a busy trail is not copied to it.
type watcher struct {
	ctx     context.Context
	conn    *bus.Conn
	atLeast time.Duration
	heard   chan *nats.Msg
	sub     *nats.Subscription
	// again is set when the message last heard may not have been stored in time.
	again bool
}

// watch returns a watcher that also fires when it has heard nothing for atLeast.
func watch(ctx context.Context, conn *bus.Conn, atLeast time.Duration) *watcher {
	return &watcher{ctx: ctx, conn: conn, atLeast: atLeast}
}

// next returns true at once the first time, and false when ctx has ended.
func (w *watcher) next() bool {
	if w.heard != nil {
		w.wait()
		_ = w.sub.Unsubscribe() // it may have ended by itself
	}
	if w.ctx.Err() != nil {
		return false
	}
	// Without a subscription, the timer still fires.
	w.heard = make(chan *nats.Msg, 1)
	w.sub, _ = w.conn.NATS.ChanSubscribe(bus.AuditSubject(">"), w.heard)
	_ = w.sub.AutoUnsubscribe(1)
	return true
}

func (w *watcher) wait() {
	patience := w.atLeast
	if w.again {
		patience = min(patience, maxPause)
	}
	select {
	case <-w.heard:
		w.again = true
		sleep(w.ctx, storeDelay)
	case <-time.After(patience):
		w.again = false
	case <-w.ctx.Done():
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
