package audit

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/pause"
)

// storeDelay lets NATS store a message that it has announced.
const storeDelay = 10 * time.Millisecond

// watcher says when the stream may have grown. It asks NATS for one message at
// a time, so a busy trail is not copied to it.
type watcher struct {
	ctx     context.Context
	conn    *bus.Conn
	atLeast time.Duration
	heard   chan struct{}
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
	heard := make(chan struct{})
	hear := sync.OnceFunc(func() { close(heard) })
	w.heard = heard
	w.sub, _ = w.conn.NATS.Subscribe(bus.AuditSubject(">"), func(msg *nats.Msg) {
		_ = msg.Sub.Unsubscribe() // AutoUnsubscribe races with the client's own reader
		hear()
	})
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
		_ = pause.For(w.ctx, storeDelay)
	case <-time.After(patience):
		w.again = false
	case <-w.ctx.Done():
	}
}
