package journal

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
)

// A thread's last turns are looked for among this many of its stream's last
// sequences, then among windowGrowth times as many, and so on.
const (
	firstWindow  = 128
	windowGrowth = 8
)

// From yields a thread's messages from a sequence on.
func (s Store) From(ctx context.Context, key Key, seq uint64) iter.Seq2[Message, error] {
	return s.read(ctx, key, "*", seq)
}

// First returns a thread's first request, or nil if there is no such thread.
func (s Store) First(ctx context.Context, key Key) (*threadv1.Request, error) {
	for m, err := range s.read(ctx, key, inboxLeaf, 1) {
		if req := m.Input.GetRequest(); req != nil || err != nil {
			return req, err
		}
	}
	return nil, nil
}

// StartOfLast returns the sequence at which the last n turns before another
// begin. It reads about as many requests as that, however long the thread is.
func (s Store) StartOfLast(ctx context.Context, key Key, n int, before uint64) (uint64, error) {
	last, err := s.Bus.Last(ctx, key.stream(), key.subject(inboxLeaf))
	if last == nil {
		return 1, err
	}
	end := min(before, last.Sequence+1)
	for window := uint64(firstWindow); ; window *= windowGrowth {
		turns, err := s.turnsBetween(ctx, key, end-min(window, end), end)
		switch {
		case len(turns) > n: // the window's first may repeat a request before it
			return turns[len(turns)-n], err
		case err != nil || window >= end:
			return 1, err
		}
	}
}

func (s Store) turnsBetween(ctx context.Context, key Key, from, end uint64) (turns []uint64, err error) {
	seen := map[string]bool{}
	for m, err := range s.read(ctx, key, inboxLeaf, from) {
		if err != nil || m.Seq >= end {
			return turns, err
		}
		if req := m.Input.GetRequest(); req != nil && !seen[req.GetId()] {
			turns, seen[req.GetId()] = append(turns, m.Seq), true
		}
	}
	return turns, nil
}

// Tail hands on each message of the thread after a sequence exactly once, and
// what its turns tell in between, until ctx ends.
func (w *Watch) Tail(ctx context.Context, after uint64, onMessage func(Message) error, onLive func(*threadv1.Live) error) (err error) {
	t := &tail{Watch: w, last: after, onMessage: onMessage, onLive: onLive}
	reread := time.NewTicker(rereadAfter)
	defer reread.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case msg := <-w.heard:
			err = t.take(ctx, msg)
		case <-reread.C:
			if len(w.heard) == 0 {
				err = t.readTo(ctx, ^uint64(0))
			}
		}
	}
	return err
}

// tail takes what it hears as a sign of how far to read the journal, and reads
// no further, so that an output never overtakes the text that it replaces.
type tail struct {
	*Watch
	last      uint64
	onMessage func(Message) error
	onLive    func(*threadv1.Live) error
}

func (t *tail) take(ctx context.Context, msg *nats.Msg) error {
	if _, leaf := parseSubject(msg.Subject); leaf == logLeaf {
		seq, _ := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
		return t.readTo(ctx, seq)
	}
	live := &threadv1.Live{}
	if err := proto.Unmarshal(msg.Data, live); err != nil {
		return err
	}
	if err := t.readTo(ctx, live.GetTurn()); err != nil || live.GetKind() == nil {
		return err
	}
	return t.onLive(live)
}

func (t *tail) readTo(ctx context.Context, seq uint64) error {
	if seq <= t.last {
		return nil
	}
	for m, err := range t.store.From(ctx, t.key, t.last+1) {
		if err != nil || m.Seq > seq {
			return err
		}
		t.last = m.Seq
		if err := t.onMessage(m); err != nil {
			return err
		}
	}
	return nil
}
