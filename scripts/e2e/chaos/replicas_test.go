package chaos

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestRacingReplicasAdvanceAThreadOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Split)
	defer w.check()
	w.Launch(rpc.Runtime)
	w.Launch(rpc.Registry)
	w.shortenLeases()

	// The model answers a step only when both replicas have asked, and then both
	// at once. A replica never has two workers on a thread.
	var meetings sync.Map
	w.model.hold(func(at place) {
		meeting, second := meetings.LoadOrStore(at, make(chan struct{}))
		if met := meeting.(chan struct{}); second && !isClosed(met) {
			close(met)
		}
		select {
		case <-meeting.(chan struct{}):
		case <-w.ctx.Done():
		}
	})
	for range 3 {
		w.send("contested", w.plans.add("openai-responses", step{write}, step{read, write, gated}, step{talk, write}))
	}
}

// shortenLeases makes every lease run out before it is renewed, so that each
// input goes to all the replicas.
func (w *world) shortenLeases() {
	for p := range bus.ThreadPartitions {
		w.insist("shorten a lease", func() error {
			consumer, err := w.bus.JS.Consumer(w.ctx, bus.ThreadStream(p), "workers")
			if err == nil {
				cfg := consumer.CachedInfo().Config
				cfg.AckWait = 20 * time.Millisecond
				_, err = w.bus.JS.UpdateConsumer(w.ctx, bus.ThreadStream(p), cfg)
			}
			return err
		})
	}
}

func TestATurnOutlivesItsWorker(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Split)
	defer w.check()
	worker, release := w.Processes[rpc.Runtime], w.holdAt(toolCommitted)
	m := w.send("orphan", w.plans.add("gemini", step{write}, step{gated}))
	release(func() {
		w.replicate(rpc.Runtime)
		worker.Kill()
	})
	died := time.Now()
	await(t, m.finished, "the other replica ends the turn")
	t.Logf("the turn ended %s after its worker", time.Since(died).Round(time.Millisecond))
	if n := w.person.settled(); n > 0 {
		t.Errorf("a person had to settle %d calls, which should have outlived their worker", n)
	}
}

// holdAt stops turns at b. The function that it returns waits for one to get
// there, runs meanwhile, and lets them go on.
func (w *world) holdAt(b boundary) (release func(meanwhile func())) {
	arrived, released := make(chan struct{}), make(chan struct{})
	w.traps.once(w.t, b, func() {
		close(arrived)
		select {
		case <-released:
		case <-w.ctx.Done():
		}
	})
	return func(meanwhile func()) {
		w.t.Helper()
		defer close(released)
		await(w.t, arrived, "a turn reaches "+string(b))
		meanwhile()
	}
}

// replicate starts another replica of a service, and returns once it serves.
func (w *world) replicate(name string) *harness.Process {
	w.t.Helper()
	p := w.Launch(name)
	harness.Eventually(w.t, "another "+name+" serves", func() bool { return strings.Contains(p.Stderr.String(), "serving gRPC") })
	return p
}
