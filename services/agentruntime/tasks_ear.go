package agentruntime

import (
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
)

const (
	// Events can be lost, so a task is read again after this much silence.
	taskSilence = 2 * time.Second
	eventsHeard = 32
)

// ear hears the events that may change one task. A nil ear hears nothing.
type ear struct {
	conn  *bus.Conn
	heard chan *nats.Msg
	subs  []*nats.Subscription
}

func newEar(conn *bus.Conn) *ear { return &ear{conn: conn, heard: make(chan *nats.Msg, eventsHeard)} }

func (e *ear) listen(subject string) error {
	if e == nil || slices.ContainsFunc(e.subs, func(sub *nats.Subscription) bool { return sub.Subject == subject }) {
		return nil
	}
	sub, err := e.conn.NATS.ChanSubscribe(subject, e.heard)
	if err != nil {
		return status.Error(codes.Unavailable, err.Error())
	}
	e.subs = append(e.subs, sub)
	return nil
}

func (e *ear) close() {
	for _, sub := range e.subs {
		_ = sub.Unsubscribe() // it fails only if the connection has ended, and the subscription with it
	}
}

// awaitChange returns once the task is in another state.
func (r taskReader) awaitChange(ctx context.Context, t *task, ear *ear) (err error) {
	silence := time.NewTicker(taskSilence)
	defer silence.Stop()
	for before := t.state; err == nil && t.state == before; {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-silence.C:
			err = r.refresh(ctx, t, ear)
		case msg := <-ear.heard:
			err = r.hear(ctx, t, ear, msg)
		}
	}
	return err
}

// hear reads nothing for a turn that runs straight to its end.
func (r taskReader) hear(ctx context.Context, t *task, ear *ear, msg *nats.Msg) error {
	if msg.Subject != t.key.EntrySubject() {
		return r.refresh(ctx, t, ear)
	}
	at, err := time.Parse(time.RFC3339Nano, msg.Header.Get(jetstream.TimeStampHeaer))
	if err != nil {
		return r.refresh(ctx, t, ear)
	}
	m, err := r.store.Decode(ctx, &jetstream.RawStreamMsg{Subject: msg.Subject, Header: msg.Header, Data: msg.Data, Time: at})
	if err != nil {
		return err
	}
	if t.apply(m); t.ended() || t.state == taskv1.State_STATE_WORKING && !parks(m.Entry) {
		return nil
	}
	return r.refresh(ctx, t, ear)
}
