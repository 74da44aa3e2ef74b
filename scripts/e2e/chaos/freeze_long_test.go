//go:build long

package chaos

import (
	"syscall"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// freeze is a replica that stops at a boundary, and wakes after another has taken over.
type freeze struct {
	service string
	at      boundary
	// without is a service that is down until then, which keeps the frozen replica
	// from getting past its next request.
	without string
}

func TestAFrozenWorkerWakesAfterATakeover(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"in the model call":  freeze{rpc.Runtime, modelAsked, ""}.test,
		"before a tool call": freeze{rpc.Runtime, intentStored, rpc.Registry}.test,
		"in a tool call":     freeze{rpc.Runtime, toolEntered, ""}.test,
	})
}

func TestAFrozenGateWakesAfterATakeover(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"as it starts a call": freeze{rpc.Registry, callStarted, ""}.test,
		"before a tool call":  freeze{rpc.Registry, callAudited, rpc.MCPHost}.test,
		"in a tool call":      freeze{rpc.Registry, toolEntered, ""}.test,
	})
}

// begin starts a turn, and returns once the replica is frozen in it.
func (f freeze) begin(w *world, steps ...step) (*harness.Process, *message) {
	stale := w.Processes[f.service]
	if f.without != "" {
		w.traps.once(w.t, modelAsked, w.Processes[f.without].Kill)
	}
	frozen := w.traps.once(w.t, f.at, func() {
		if f.without != "" {
			time.Sleep(time.Second) // nothing shows that it has begun to wait
		}
		stale.Signal(syscall.SIGSTOP)
	})
	m := w.send("frozen", w.plans.add("anthropic", steps...))
	frozen()
	return stale, m
}

func (f freeze) test(t *testing.T) {
	w := newWorld(t, harness.Split)
	defer w.check()
	stale, m := f.begin(w, step{write}, step{write, gated})
	successor := w.replicate(f.service)
	if f.without != "" {
		w.replicate(f.without)
	}
	harness.Eventually(t, "the first write is made", func() bool { return w.ledger.all()[m.ops()[0].id].committed > 0 })
	harness.Eventually(t, "the takeover is over", func() bool { return w.model.nearlyDone(m.plan) || w.person.settled() > 0 })
	stale.Signal(syscall.SIGCONT)
	await(t, m.finished, "the turn ends")

	// Alone, the replica gets to the thread's next turn only after its stale work.
	successor.Signal(syscall.SIGTERM)
	successor.Wait()
	w.send("frozen", w.plans.add("anthropic", step{write}))
}

func TestAWorkerWhoseTimeRanOutWhileFrozenCancelsNothing(t *testing.T) {
	t.Parallel()
	const limit = 7 * time.Second // well under the time that a worker waits for a gate
	w := newWorld(t, harness.Split)
	defer w.check()
	w.limitTurns("anthropic", limit)
	w.person.away.Store(true)
	defer w.person.away.Store(false)
	parked := w.traps.once(t, approvalWaiting, func() {})
	stale, _ := freeze{rpc.Runtime, intentStored, rpc.Registry}.begin(w, step{gated})
	timeUp := time.After(limit)
	w.replicate(rpc.Registry)
	w.replicate(rpc.Runtime)
	parked()
	<-timeUp
	stale.Signal(syscall.SIGCONT)
	time.Sleep(3 * time.Second) // a worker that does the right thing shows nothing
}
