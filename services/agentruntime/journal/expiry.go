package journal

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/backup"
	"github.com/parley-agents/parley/pkg/bus"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
)

// Expire ends a thread whose last message is through, and reports whether it has
// ended there. A message that came first keeps the thread whole, and one that
// comes later starts a new thread. It is safe to repeat.
func (s Store) Expire(ctx context.Context, key Key, through uint64) (bool, error) {
	mark := &threadv1.Input{Kind: &threadv1.Input_Expired{Expired: &threadv1.Expired{Through: through}}}
	_, err := s.Bus.Append(ctx, key.subject(inboxLeaf), mark, jetstream.WithExpectLastSequenceForSubject(through, key.subject("*")))
	if err != nil && !errors.Is(err, bus.ErrConflict) {
		return false, err
	}
	return s.endsAt(ctx, key, through)
}

// Expires reports whether m ends its thread. On a cluster an input can slip past
// the fence, and then the mark behind it means nothing.
func (s Store) Expires(ctx context.Context, m Message) (bool, error) {
	if m.Input.GetExpired() == nil {
		return false, nil
	}
	return s.endsAt(ctx, m.Key, m.Input.GetExpired().GetThrough())
}

func (s Store) endsAt(ctx context.Context, key Key, through uint64) (bool, error) {
	for next, err := range s.From(ctx, key, through+1) {
		return next.Input.GetExpired().GetThrough() >= through, err
	}
	return false, nil
}

// Erase removes the messages of a thread that has expired. The mark stays, so
// that each replica's cache and indexes hear of it, however late.
func (s Store) Erase(ctx context.Context, key Key, through uint64) error {
	return s.Bus.Erase(ctx, key.stream(), key.subject("*"), through)
}

// Restored has, for each partition, the last sequence that came from a backup.
type Restored [bus.ThreadPartitions]uint64

// Restored reads it from the streams.
func (s Store) Restored(ctx context.Context) (r Restored, err error) {
	for p := 0; p < len(r) && err == nil; p++ {
		r[p], err = backup.RestoredThrough(ctx, s.Bus, bus.ThreadStream(p))
	}
	return r, err
}

// Has reports whether a thread's message came from a backup.
func (r *Restored) Has(key Key, seq uint64) bool { return seq <= r[key.partition()] }

// WakeRestored wakes a thread that has had no message since it was restored.
func (s Store) WakeRestored(ctx context.Context, key Key, r *Restored) error {
	last, err := s.Bus.Last(ctx, key.stream(), key.subject("*"))
	if last != nil && r.Has(key, last.Sequence) {
		_, err = s.Send(ctx, key, &threadv1.Input{Kind: &threadv1.Input_Wake{Wake: &threadv1.Wake{}}})
	}
	return err
}

// Erased reports whether Erase has done its work.
func (s Store) Erased(ctx context.Context, key Key, through uint64) (bool, error) {
	last, err := s.Bus.Message(ctx, key.stream(), through)
	return last == nil && err == nil, err
}
