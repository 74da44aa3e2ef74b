package journal

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/bus"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/traceparent"
)

// ErrSuperseded means that another worker has written to the thread.
var ErrSuperseded = errors.New("another worker has advanced the thread")

// A thread longer than this is read from its last compaction on.
const shortThread = 64

// Store reads and writes threads.
type Store struct{ Bus *bus.Conn }

// Message is one stored message: an input or an entry.
type Message struct {
	Key   Key
	Seq   uint64
	Time  time.Time
	Input *threadv1.Input
	Entry *threadv1.Entry
}

// Ensure creates the streams.
func (s Store) Ensure(ctx context.Context) error {
	var group errgroup.Group
	for p := range bus.ThreadPartitions {
		group.Go(func() error {
			return s.Bus.EnsureStream(ctx, jetstream.StreamConfig{
				Name: bus.ThreadStream(p), Subjects: []string{bus.ThreadSubject(p, "*", "*")}, Discard: jetstream.DiscardNew,
				RePublish: &jetstream.RePublish{Source: bus.ThreadSubject(p, "*", logLeaf), Destination: bus.TurnSubject(p, "{{wildcard(1)}}", logLeaf)},
			})
		})
	}
	return group.Wait()
}

// InboxFilter matches the inputs of a partition's threads.
func InboxFilter(partition int) string { return bus.ThreadSubject(partition, "*", inboxLeaf) }

// KeyAt is the thread that a subject belongs to.
func KeyAt(subject string) Key {
	key, _ := parseSubject(subject)
	return key
}

// Send appends an input.
func (s Store) Send(ctx context.Context, key Key, input *threadv1.Input) (uint64, error) {
	return s.Bus.Append(ctx, key.subject(inboxLeaf), input)
}

// Request appends a request and returns its turn. With again, a request that
// has the same id stands in for it.
func (s Store) Request(ctx context.Context, key Key, req *threadv1.Request, again bool) (turn uint64, appended bool, err error) {
	if again {
		if first, err := s.Find(ctx, key, req.GetId()); first.Seq != 0 || err != nil {
			return first.Seq, false, err
		}
	}
	turn, err = s.Send(ctx, key, inputOf(ctx, req))
	if again && err == nil { // an earlier attempt may have landed in between, and the first one counts
		first, err := s.Find(ctx, key, req.GetId())
		return cmp.Or(first.Seq, turn), true, err
	}
	return turn, true, err
}

// inputOf lets the turn go on in the trace that asks for it.
func inputOf(ctx context.Context, req *threadv1.Request) *threadv1.Input {
	if parent := traceparent.Of(ctx); parent != "" {
		req = proto.CloneOf(req)
		req.Traceparent = parent
	}
	return &threadv1.Input{Kind: &threadv1.Input_Request{Request: req}}
}

// Find returns the request with an id, or with "" the thread's last request.
// Its sequence is 0 if there is none.
func (s Store) Find(ctx context.Context, key Key, id string) (last Message, err error) {
	seen := map[string]bool{}
	for m, err := range s.read(ctx, key, inboxLeaf, 1) {
		switch req := m.Input.GetRequest(); {
		case err != nil || req != nil && req.GetId() == id:
			return m, err
		case req != nil && id == "" && !seen[req.GetId()]:
			last, seen[req.GetId()] = m, true
		}
	}
	return last, nil
}

// All yields a thread's every message.
func (s Store) All(ctx context.Context, key Key) iter.Seq2[Message, error] {
	return s.read(ctx, key, "*", 1)
}

func (s Store) read(ctx context.Context, key Key, leaf string, from uint64) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		for msg, err := range s.Bus.Read(ctx, key.stream(), key.subject(leaf), from) {
			var m Message
			if err == nil {
				m, err = s.Decode(ctx, msg)
			}
			if !yield(m, err) || err != nil {
				return
			}
		}
	}
}

// Decode reads one message of a thread stream.
func (s Store) Decode(ctx context.Context, msg *jetstream.RawStreamMsg) (Message, error) {
	key, leaf := parseSubject(msg.Subject)
	m := Message{Key: key, Seq: msg.Sequence, Time: msg.Time}
	if leaf == logLeaf {
		m.Entry = &threadv1.Entry{}
		return m, s.Bus.Decode(ctx, msg.Header, msg.Data, m.Entry)
	}
	m.Input = &threadv1.Input{}
	return m, s.Bus.Decode(ctx, msg.Header, msg.Data, m.Input)
}

// Load reads as much of a thread as it takes to go on with it.
func (s Store) Load(ctx context.Context, key Key) (*Thread, error) {
	t, n := NewThread(key), 0
	for m, err := range s.All(ctx, key) {
		if err != nil {
			return nil, err
		}
		if t.Apply(m); n == shortThread {
			return s.loadLong(ctx, t)
		}
		n++
	}
	return t, nil
}

func (s Store) loadLong(ctx context.Context, t *Thread) (*Thread, error) {
	msg, err := s.Bus.Last(ctx, t.Key.stream(), t.Key.subject(logLeaf))
	if err != nil {
		return nil, err
	}
	if msg != nil {
		last, err := s.Decode(ctx, msg)
		if err != nil {
			return nil, err
		}
		if base := last.Entry.GetBase(); base > t.read {
			t = NewThread(t.Key)
			t.read = base - 1
		}
	}
	return t, s.Refresh(ctx, t)
}

// Refresh applies what has been stored since t was read.
func (s Store) Refresh(ctx context.Context, t *Thread) error { return s.refresh(ctx, t, false) }

// Listen is Refresh for the thread's worker: it takes in new inputs, and
// returns ErrSuperseded if there is an entry that t did not write.
func (s Store) Listen(ctx context.Context, t *Thread) error { return s.refresh(ctx, t, true) }

func (s Store) refresh(ctx context.Context, t *Thread, exclusive bool) error {
	for m, err := range s.read(ctx, t.Key, "*", t.read+1) {
		if err != nil {
			return err
		}
		if exclusive && m.Entry != nil && m.Seq > t.written {
			return ErrSuperseded
		}
		t.Apply(m)
	}
	return nil
}

// Commit appends the events recorded on t, and keeps trying while the store is
// away, since they were paid for. The worker keeps its lease if work remains.
// After an error t is ahead of the store, and must be dropped.
func (s Store) Commit(ctx context.Context, t *Thread, lease uint64) error {
	if len(t.unsaved.GetEvents()) == 0 {
		return nil
	}
	fence := max(t.read, t.written)
	err := s.persist(ctx, func() error {
		err := s.append(ctx, t, lease)
		if errors.Is(err, bus.ErrConflict) {
			if err = s.Listen(ctx, t); err == nil {
				err = s.append(ctx, t, lease)
			}
		}
		return err
	})
	// A cluster checks the fence against what it has committed, and against other
	// entries. An input that was still on its way lies unseen before this entry.
	if err == nil && t.lease != 0 && t.written > fence+1 && s.Bus.Clustered() {
		return s.persist(ctx, func() error { return s.Listen(ctx, t) })
	}
	return err
}

// persist repeats try until it succeeds, or the thread is another worker's.
func (s Store) persist(ctx context.Context, try func() error) error {
	var superseded error
	err := s.Bus.Persist(ctx, "save a turn", func() error {
		err := try()
		if errors.Is(err, ErrSuperseded) {
			superseded, err = err, nil
		}
		return err
	})
	return cmp.Or(err, superseded)
}

func (s Store) append(ctx context.Context, t *Thread, lease uint64) error {
	entry := t.unsaved
	if entry.Lease, entry.Seen, entry.Base = 0, t.read, t.base; t.Next() != nil {
		entry.Lease = lease
	}
	for _, event := range entry.GetEvents() {
		if compacted := event.GetCompacted(); compacted != nil {
			compacted.Turns = t.unfinished()
		}
	}
	seq, err := s.Bus.Append(ctx, t.Key.subject(logLeaf), entry,
		jetstream.WithExpectLastSequenceForSubject(max(t.read, t.written), t.Key.subject("*")))
	if err == nil {
		t.written, t.lease, t.seen, t.unsaved = seq, entry.Lease, entry.Seen, nil
	}
	return err
}

// Tell publishes an event of a running turn that is not stored.
func (s Store) Tell(key Key, live *threadv1.Live) { s.Bus.Announce(key.turnSubject(liveLeaf), live) }
