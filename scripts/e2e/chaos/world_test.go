package chaos

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// world is a stack and all that stands around it.
type world struct {
	*harness.Stack
	t      *testing.T
	ctx    context.Context
	crew   sync.WaitGroup
	plans  *planner
	traps  *traps
	model  *actor
	ledger *ledger
	client *client
	person *person
	// In a split stack: the runtime's, the registry's and the audit reader's connections.
	bus, gate, trail *bus.Conn

	mu   sync.Mutex
	sent []*message
}

func newWorld(t *testing.T, mode harness.Mode) *world { return startWorld(t, harness.New(t, mode)) }

func startWorld(t *testing.T, stack *harness.Stack) *world {
	w := &world{Stack: stack, t: t, ctx: t.Context(), plans: &planner{plans: map[string]*plan{}}, traps: &traps{actions: map[boundary]func(){}}}
	w.model, w.ledger = newActor(t, w.plans, w.traps), &ledger{traps: w.traps, tallies: map[string]tally{}}
	w.UseTool(w.ledger.answer)
	w.Write("config.yaml", harness.ModelsYAML(w.model.Server, "anthropic"))
	for _, api := range modeltest.APIs() {
		w.writeAgent(api, "")
	}
	w.Start()
	w.Must("tools", "list") // waits for the tool's server
	if w.Processes[harness.All] == nil {
		w.overhear()
	}
	w.client = dial(t, stack)
	w.awaitHearing()
	w.person = &person{client: w.client, ledger: w.ledger, traps: w.traps, noticed: map[attempt]time.Time{}}
	w.crew.Go(func() { w.person.attend(w.ctx) })
	t.Cleanup(w.crew.Wait)
	return w
}

// writeAgent writes the agent of one API, with more fields.
func (w *world) writeAgent(api, more string) {
	w.Write("agents/"+api+"/agent.json5",
		fmt.Sprintf(`{model: "%s-fake:m", security: {profile: "trusted", tools: {%q: {approval: "always"}}}, %s}`, api, gated, more))
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// insist repeats a request to a stack that may still be finding its feet.
func (w *world) insist(what string, try func() error) {
	w.t.Helper()
	deadline := time.Now().Add(harness.Patience)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			w.t.Fatalf("%s: %v", what, err)
		}
		time.Sleep(lookEvery)
	}
}

// restart starts a process that has been killed, and returns once the stack is ready.
func (w *world) restart(name string) {
	w.t.Helper()
	w.Launch(name)
	w.AwaitReady()
	w.awaitHearing()
}

// check waits for the turns that were sent, and fails the test for each broken promise.
func (w *world) check() {
	w.t.Helper()
	e := w.gather()
	for _, problem := range e.problems() {
		w.t.Error(problem)
	}
	w.t.Logf("%d turns and %d calls; of the unknown outcomes, %d had happened and %d were retried",
		len(e.plans), len(e.tallies), w.person.done.Load(), w.person.retried.Load())
}

func (w *world) awaitTurns() (sent []*message) {
	ctx, cancel := context.WithTimeout(w.ctx, harness.Patience)
	defer cancel()
	w.mu.Lock()
	sent = slices.Clone(w.sent)
	w.mu.Unlock()
	for _, m := range sent {
		select {
		case <-m.finished:
		case <-ctx.Done():
		}
	}
	return sent
}

func (w *world) gather() *evidence {
	w.t.Helper()
	e := &evidence{sent: w.awaitTurns(), rejected: w.model.Rejected()}
	w.insist("read the threads", func() error { return e.readThreads(w.ctx, w.client) })
	if w.bus != nil {
		w.insist("read the journals", func() error { return e.readJournals(w.ctx, w.bus) })
	}
	w.insist("list the approvals", func() (err error) {
		e.waiting, err = w.client.waiting(w.ctx)
		return err
	})
	e.tallies = w.ledger.all()
	w.insist("export the audit trail", func() error { return e.readTrail(w.ctx, w.client) })
	e.verify = w.Run("audit", "verify")

	w.plans.mu.Lock()
	defer w.plans.mu.Unlock()
	w.model.mu.Lock()
	defer w.model.mu.Unlock()
	e.plans, e.earlier = maps.Clone(w.plans.plans), maps.Clone(w.model.earlier)
	return e
}

// together runs subtests all at once. They mostly wait, so the number of
// processors, which bounds t.Parallel, is no guide.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var all sync.WaitGroup
	for name, test := range tests {
		all.Go(func() { t.Run(name, test) })
	}
	all.Wait()
}
