package journal_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/parley-agents/parley/pkg/bus/embedded"
	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStore(t *testing.T) journal.Store {
	server := must(embedded.Start(t.TempDir(), hclog.NewNullLogger()))
	t.Cleanup(server.Stop)
	store := journal.Store{Bus: must(server.Connect("test", hclog.NewNullLogger()))}
	t.Cleanup(store.Bus.Close)
	if err := store.Ensure(t.Context()); err != nil {
		t.Fatal(err)
	}
	return store
}

func request(t *testing.T, store journal.Store, key journal.Key, id string, again bool) uint64 {
	turn, _, err := store.Request(t.Context(), key, &threadv1.Request{Id: id}, again)
	return must(turn, err)
}

func started() *threadv1.Event {
	return &threadv1.Event{Kind: &threadv1.Event_Started{Started: &threadv1.Started{Setup: "s"}}}
}

func ended() *threadv1.Event {
	return &threadv1.Event{Kind: &threadv1.Event_Ended{Ended: &threadv1.Ended{Outcome: threadv1.Outcome_OUTCOME_DONE}}}
}

// Stored threads depend on these, so they may never change.
func TestKeysAndCallIDsAreFixed(t *testing.T) {
	key := journal.KeyOf("assistant", "user:owner", "t")
	if got := fmt.Sprint(key, " ", key.CallID(1, 1, 0)); got != "be5d31ceed891852bd14f9aa645dca83 6f48a1b8dbca57a2c6a5" {
		t.Errorf("got %s", got)
	}
	if journal.KeyOf("a", "bc", "d") == journal.KeyOf("ab", "c", "d") {
		t.Error("a key does not depend on where its parts end")
	}
}

func TestOfTwoWorkersOnlyOneAdvancesAThread(t *testing.T) {
	store, ctx, key := newStore(t), t.Context(), journal.KeyOf("a", "p", "t")
	turn := request(t, store, key, "1", false)
	first, second := must(store.Load(ctx, key)), must(store.Load(ctx, key))
	later := request(t, store, key, "2", false)

	for _, thread := range []*journal.Thread{first, second} {
		thread.Record(thread.Next(), 0, ended())
	}
	if err := store.Commit(ctx, first, turn); err != nil || first.Next().Seq != later {
		t.Fatalf("the first worker got %v, and did not learn of the new request", err)
	}
	if err := store.Commit(ctx, second, turn); !errors.Is(err, journal.ErrSuperseded) {
		t.Fatalf("the second worker got %v", err)
	}
	if again := request(t, store, key, "2", true); again != later {
		t.Fatalf("a request sent again became turn %d, not %d", again, later)
	}
}

func TestAWatcherMakesUpForWhatItDidNotHear(t *testing.T) {
	store, ctx, key := newStore(t), t.Context(), journal.KeyOf("a", "p", "t")
	turn := request(t, store, key, "1", false)
	thread := must(store.Load(ctx, key))
	commit := func(event *threadv1.Event) {
		thread.Record(thread.Next(), 0, event)
		must(0, store.Commit(ctx, thread, turn))
	}
	commit(started())
	watch := must(store.Watch(key, false))
	defer watch.Close()
	commit(ended())
	var heard []*threadv1.Event
	must(0, watch.Follow(ctx, turn, false, func(e *threadv1.Event) error { heard = append(heard, e); return nil }, nil))
	if len(heard) != 2 || heard[0].GetStarted() == nil {
		t.Fatalf("heard %v", heard)
	}
}

// simulation plays senders and a worker against one thread.
type simulation struct {
	t       *testing.T
	store   journal.Store
	random  *rand.Rand
	key     journal.Key
	unacked map[uint64]bool
	lease   uint64
	worker  *journal.Thread
}

func (s *simulation) send() {
	input := &threadv1.Input{Kind: &threadv1.Input_Wake{Wake: &threadv1.Wake{}}}
	switch id := fmt.Sprint(s.random.IntN(30)); s.random.IntN(5) {
	case 0:
		input.Kind = &threadv1.Input_Cancel{Cancel: &threadv1.Cancel{RequestId: id}}
	case 1, 2:
		input.Kind = &threadv1.Input_Request{Request: &threadv1.Request{Id: id, Text: id}}
	}
	s.unacked[must(s.store.Send(s.t.Context(), s.key, input))] = true
}

func (s *simulation) work() {
	turn, event := s.worker.Next(), ended()
	switch n := s.random.IntN(6); {
	case turn.Cancelled():
	case turn.Setup == "":
		event = started()
	case n == 0:
		event.Kind = &threadv1.Event_Parked{Parked: &threadv1.Parked{Asked: s.worker.Read()}}
	case n == 1:
		event.Kind = &threadv1.Event_Compacted{Compacted: &threadv1.Compacted{Summary: fmt.Sprint(s.random.Int())}}
	case n == 2:
		event.Kind = &threadv1.Event_Output{Output: &threadv1.Output{Message: &modelv1.Message{Text: fmt.Sprint(s.random.Int())}}}
	}
	s.worker.Record(turn, 0, event)
	must(0, s.store.Commit(s.t.Context(), s.worker, s.lease))
	if cold := must(s.store.Load(s.t.Context(), s.key)); describe(cold) != describe(s.worker) {
		s.t.Fatalf("a cold reader has\n%s\nand the worker\n%s", describe(cold), describe(s.worker))
	}
	if s.worker.Next() == nil {
		s.worker = nil
	}
}

func describe(t *journal.Thread) (text string) {
	for _, turn := range t.Turns {
		text += fmt.Sprint(turn.Seq, turn.Steps, turn.Cancelled(), "; ")
	}
	for _, m := range t.History.Messages {
		text += m.GetText() + ", "
	}
	return text
}

// deliver hands every unacknowledged input to a replica that reads the thread afresh.
func (s *simulation) deliver() {
	thread, holders := must(s.store.Load(s.t.Context(), s.key)), 0
	for input := range s.unacked {
		switch thread.Duty(input) {
		case journal.Run:
			if holders++; s.worker != nil && input != s.lease {
				s.t.Fatalf("input %d was given the thread while %d works on it", input, s.lease)
			}
			s.worker, s.lease = thread, input
		case journal.Done:
			delete(s.unacked, input)
		}
	}
	if hasWork := thread.Next() != nil; holders > 1 || hasWork != (holders == 1) {
		s.t.Fatalf("the thread has %d holders, and work: %v", holders, hasWork)
	}
}

func TestAThreadWithWorkAlwaysHasExactlyOneHolder(t *testing.T) {
	store := newStore(t)
	for seed := range uint64(8) {
		s := &simulation{
			t: t, store: store, random: rand.New(rand.NewPCG(seed, 0)), key: journal.KeyOf("a", "p", fmt.Sprint(seed)), unacked: map[uint64]bool{},
		}
		for range 200 {
			switch n := s.random.IntN(10); {
			case n < 2:
				s.send()
			case n < 4 || s.worker == nil:
				s.deliver()
			default:
				s.work()
			}
		}
	}
}
