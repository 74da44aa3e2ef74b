package journal_test

import (
	"fmt"
	"strconv"
	"sync"
	"testing"

	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// idleThread has one finished turn.
func idleThread(t *testing.T, store journal.Store, key journal.Key) *journal.Thread {
	turn := request(t, store, key, "old", false)
	thread := must(store.Load(t.Context(), key))
	thread.Record(thread.Next(), 0, ended())
	must(0, store.Commit(t.Context(), thread, turn))
	return must(store.Load(t.Context(), key))
}

func TestAMessageThatMeetsAnExpiryKeepsTheThreadOrStartsAnother(t *testing.T) {
	store, ctx := newStore(t), t.Context()
	for i := range 60 {
		key := journal.KeyOf("a", "p", strconv.Itoa(i))
		cached := idleThread(t, store, key)
		var sending sync.WaitGroup
		if sending.Go(func() { request(t, store, key, "new", false) }); i == 0 {
			sending.Wait()
		}
		expired := must(store.Expire(ctx, key, cached.Read()))
		if expired {
			must(0, store.Erase(ctx, key, cached.Read()))
		}
		sending.Wait()
		if again := must(store.Expire(ctx, key, cached.Read())); again != expired || i == 0 && expired {
			t.Fatalf("round %d: expired %v, and then %v", i, expired, again)
		}
		want := map[bool]string{true: "new 1", false: "old 1"}[expired]
		must(0, store.Refresh(ctx, cached))
		if got := fmt.Sprint(must(store.First(ctx, key)).GetId(), " ", len(cached.Turns)); got != want {
			t.Fatalf("round %d: got %s, want %s", i, got, want)
		}
	}
}

func TestAMarkBehindAnotherMessageMeansNothing(t *testing.T) {
	store, ctx, key := newStore(t), t.Context(), journal.KeyOf("a", "p", "t")
	through := idleThread(t, store, key).Read()
	request(t, store, key, "slipped in", false)
	mark := &threadv1.Input{Kind: &threadv1.Input_Expired{Expired: &threadv1.Expired{Through: through}}}
	seq := must(store.Send(ctx, key, mark))
	if must(store.Expires(ctx, journal.Message{Key: key, Seq: seq, Input: mark})) || must(store.Load(ctx, key)).Next() == nil {
		t.Error("the message was lost")
	}
}
