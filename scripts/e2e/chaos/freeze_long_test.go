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
	together(t, map[string]func(*testing.T){
		"in the model call":  freeze{rpc.Runtime, modelAsked, ""}.test,
		"before a tool call": freeze{rpc.Runtime, intentStored, rpc.Registry}.test,
		"in a tool call":     freeze{rpc.Runtime, toolEntered, ""}.test,
	})
}

func TestAFrozenGateWakesAfterATakeover(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"as it starts a call": freeze{rpc.Registry, callStarted, ""}.test,
		"before a tool call":  freeze{rpc.Registry, callAudited, rpc.MCPHost}.test,
		"in a tool call":      freeze{rpc.Registry, toolEntered, ""}.test,
	})
}

func (f freeze) test(t *testing.T) {
	w := newWorld(t, harness.Split)
	defer w.check()
	stale := w.Processes[f.service]
	if f.without != "" {
		w.traps.once(t, modelAsked, w.Processes[f.without].Kill)
	}
	frozen := w.traps.once(t, f.at, func() {
		if f.without != "" {
			time.Sleep(time.Second) // nothing shows that it has begun to wait
		}
		stale.Signal(syscall.SIGSTOP)
	})
	m := w.send("frozen", w.plans.add("anthropic", step{write}, step{write, gated}))
	frozen()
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

// A frozen host finds the call in its socket, long after the gate gave it up.
func TestAFrozenHostWakesAfterItsCallWasRetried(t *testing.T) {
	w := newWorld(t, harness.Split)
	defer w.check()
	stale := w.Processes[rpc.MCPHost]
	w.traps.once(t, modelAsked, func() { stale.Signal(syscall.SIGSTOP) })
	audited := w.traps.once(t, callAudited, func() {})
	m := w.send("frozen", w.plans.add("anthropic", step{write, write, write, write, write, write, write, write}))
	audited()
	w.Launch(rpc.MCPHost)
	await(t, m.finished, "the turn ends")
	w.Processes[rpc.MCPHost].Kill()
	stale.Signal(syscall.SIGCONT)
	w.send("frozen", w.plans.add("anthropic", step{write}))
}
