package chaos

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const (
	// A refusal takes a few time-outs at most. This leaves room for a busy machine.
	promptly = 30 * time.Second
	// One outage may cost a step's answer, and its lease, but the model is not asked in a loop.
	mostRequests = 3
)

// withTurnsUnderWay runs meanwhile while one turn waits for a person, one is in
// a write, and one is in a model call.
func (w *world) withTurnsUnderWay(meanwhile func()) {
	w.t.Helper()
	w.person.away.Store(true)
	defer w.person.away.Store(false)
	parked := w.traps.once(w.t, approvalWaiting, func() {})
	w.send("waiting", w.plans.add("openai-chat", step{gated}))
	parked()
	inWrite := w.holdAt(toolCommitted)
	w.send("writing", w.plans.add("anthropic", step{write}, step{read, write}))
	inWrite(func() {
		atModel := w.holdAt(modelAsked)
		thinking := w.send("thinking", w.plans.add("gemini", step{read, write, gated}))
		await(w.t, thinking.accepted, "a turn is accepted")
		atModel(meanwhile)
	})
}

// requireRefusal runs `parley ask`, which must fail soon and name one of causes.
func (w *world) requireRefusal(text string, causes ...string) {
	w.t.Helper()
	began := time.Now()
	result := w.Run("ask", text)
	took := time.Since(began).Round(time.Millisecond)
	w.t.Logf("after %s: %s", took, strings.TrimSpace(result.Stderr))
	if result.Code == 0 || took > promptly {
		w.t.Errorf("ask exited with %d after %s, want a refusal within %s", result.Code, took, promptly)
	}
	if !slices.ContainsFunc(causes, func(cause string) bool { return strings.Contains(result.Stderr, cause) }) {
		w.t.Errorf("the refusal mentions none of %q", causes)
	}
}

func (w *world) requireNoSpin() {
	w.t.Helper()
	if n := w.model.mostAsked(); n > mostRequests {
		w.t.Errorf("the model was asked %d times for one step", n)
	}
}

func TestAnUnreachableBus(t *testing.T) {
	t.Parallel()
	outage(t, (*harness.Process).Kill, func(w *world) { w.restart(harness.Bus) })
}

func outage(t *testing.T, begin func(nats *harness.Process), end func(*world)) {
	w := newWorld(t, harness.Split)
	defer w.requireNoSpin()
	defer w.check()
	w.withTurnsUnderWay(func() { begin(w.Processes[harness.Bus]) })
	before := w.ledger.all()

	late := w.send("late", w.plans.add("openai-responses", step{write}))
	w.requireRefusal("refused", "NATS", "store")
	await(t, late.refused, "a new turn is refused")
	t.Logf("a door is told: %s", rpc.Message(late.refusal))
	if isClosed(late.accepted) {
		t.Error("a turn was accepted with no store")
	}
	if now := w.ledger.all(); len(now) != len(before) {
		t.Errorf("calls were made with no audit trail: there were %+v, and are %+v", before, now)
	}
	end(w)
}
