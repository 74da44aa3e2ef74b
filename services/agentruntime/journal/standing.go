package journal

import (
	"context"
	"errors"
	"iter"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/bus"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
)

// EntrySubject carries a copy of each entry of the thread, as it is stored.
func (k Key) EntrySubject() string { return k.turnSubject(logLeaf) }

// RequestOnce appends a request unless the thread has one with its id, and
// returns its turn. For a thread that is likely new, it reads nothing first.
func (s Store) RequestOnce(ctx context.Context, key Key, req *threadv1.Request, likelyNew bool) (turn uint64, appended bool, err error) {
	input := inputOf(ctx, req)
	for last := uint64(0); ; likelyNew = false {
		if !likelyNew {
			for m, err := range s.read(ctx, key, inboxLeaf, last+1) {
				if last = m.Seq; err != nil || m.Input.GetRequest().GetId() == req.GetId() {
					return m.Seq, false, err
				}
			}
		}
		turn, err = s.Bus.Append(ctx, key.subject(inboxLeaf), input, jetstream.WithExpectLastSequencePerSubject(last))
		if !errors.Is(err, bus.ErrConflict) {
			return turn, err == nil, err
		}
	}
}

// InputAt returns the thread's input with a sequence, or the zero Message.
func (s Store) InputAt(ctx context.Context, key Key, seq uint64) (Message, error) {
	for m, err := range s.read(ctx, key, inboxLeaf, seq) {
		if err != nil || m.Seq == seq {
			return m, err
		}
		break
	}
	return Message{}, nil
}

// EntriesAfter yields the thread's entries that follow a sequence.
func (s Store) EntriesAfter(ctx context.Context, key Key, seq uint64) iter.Seq2[Message, error] {
	return s.read(ctx, key, logLeaf, seq+1)
}

// Waits lists the calls that a thread is parked on, as they stood when it parked.
func (s Store) Waits(ctx context.Context, key Key) ([]*registryv1.Wait, error) {
	msg, err := s.Bus.Last(ctx, key.stream(), key.subject(logLeaf))
	if err != nil || msg == nil {
		return nil, err
	}
	m, err := s.Decode(ctx, msg)
	events := m.Entry.GetEvents()
	if err != nil || len(events) == 0 {
		return nil, err
	}
	last := events[len(events)-1]
	if last.GetEnded().GetOutcome() != threadv1.Outcome_OUTCOME_CANCELLED && last.GetDelivered() == nil {
		return last.GetParked().GetWaits(), nil
	}
	// A turn that was cancelled may have stood in line behind one that is still parked.
	t, err := s.Load(ctx, key)
	if err != nil || len(t.Turns) == 0 {
		return nil, err
	}
	return t.Turns[0].parked.GetWaits(), nil
}
