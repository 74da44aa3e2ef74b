package journal

import (
	"context"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
)

const (
	// A watcher that hears nothing for this long reads the journal.
	rereadAfter   = 2 * time.Second
	entriesQueued = 16
	liveQueued    = 1024
)

// Watch follows one turn. Copies of entries reach it over core NATS, where they
// can be lost; it notices a gap, or a silence, and reads the journal instead.
type Watch struct {
	store Store
	key   Key
	sub   *nats.Subscription
	heard chan *nats.Msg

	turn, at uint64
	onEvent  func(*threadv1.Event) error
	ended    bool
}

// Watch subscribes to a thread. Do so before the request is stored.
func (s Store) Watch(key Key, live bool) (w *Watch, err error) {
	leaf, queued := logLeaf, entriesQueued
	if live {
		leaf, queued = "*", liveQueued
	}
	w = &Watch{store: s, key: key, heard: make(chan *nats.Msg, queued)}
	w.sub, err = s.Bus.NATS.ChanSubscribe(key.turnSubject(leaf), w.heard)
	return w, err
}

// Close ends the subscription.
func (w *Watch) Close() { _ = w.sub.Unsubscribe() }

// Follow hands on each stored event of turn exactly once, until the turn has
// ended. With replay it first reads the ones stored before the subscription.
func (w *Watch) Follow(ctx context.Context, turn uint64, replay bool, onEvent func(*threadv1.Event) error, onLive func(*threadv1.Live) error) (err error) {
	w.turn, w.at, w.onEvent = turn, turn, onEvent
	if replay {
		err = w.reread(ctx)
	}
	silence := time.NewTimer(rereadAfter)
	defer silence.Stop()
	for err == nil && !w.ended {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-silence.C:
			err = w.reread(ctx)
			silence.Reset(rereadAfter)
		case msg := <-w.heard:
			if _, leaf := parseSubject(msg.Subject); leaf == logLeaf {
				err = w.hear(ctx, msg)
			} else if live := (&threadv1.Live{}); proto.Unmarshal(msg.Data, live) == nil && live.GetTurn() == turn {
				err = onLive(live)
			}
		}
	}
	return err
}

func (w *Watch) hear(ctx context.Context, msg *nats.Msg) error {
	seq, _ := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
	previous, _ := strconv.ParseUint(msg.Header.Get(jetstream.LastSequenceHeader), 10, 64)
	switch {
	case seq <= w.at:
		return nil
	case previous > w.at:
		return w.reread(ctx)
	}
	m, err := w.store.Decode(ctx, &jetstream.RawStreamMsg{Subject: msg.Subject, Sequence: seq, Header: msg.Header, Data: msg.Data})
	if err != nil {
		return err
	}
	return w.deliver(m)
}

func (w *Watch) reread(ctx context.Context) error {
	for m, err := range w.store.read(ctx, w.key, logLeaf, w.at+1) {
		if err == nil {
			err = w.deliver(m)
		}
		if err != nil || w.ended {
			return err
		}
	}
	return nil
}

func (w *Watch) deliver(m Message) error {
	if w.at = m.Seq; m.Entry.GetTurn() != w.turn {
		return nil
	}
	for _, event := range m.Entry.GetEvents() {
		if err := w.onEvent(event); err != nil {
			return err
		}
		w.ended = w.ended || event.GetEnded() != nil
	}
	return nil
}
