package chaos

import (
	"maps"
	"slices"
	"strings"
	"testing"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestTheCheckCanFail(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Single)
	p := w.plans.add("openai-chat", step{write, gated})
	w.send("sound", p)
	sound := w.gather()
	if problems := sound.problems(); len(problems) > 0 {
		t.Fatal(problems)
	}
	id, turn := p.ops()[0].id, sound.turns[p.id][0]
	for want, spoil := range map[string]func(*evidence){
		"is stored 0 times":     func(e *evidence) { delete(e.turns, p.id) },
		"is stored 2 times":     func(e *evidence) { e.turns[p.id] = []storedTurn{turn, turn} },
		"ended with []":         func(e *evidence) { e.turns[p.id] = []storedTurn{{events: turn.events[:2]}} },
		"has 3 outputs":         func(e *evidence) { e.turns[p.id] = []storedTurn{{events: slices.Concat(turn.events[:2], turn.events)}} },
		"heard other events":    func(e *evidence) { e.turns[p.id] = []storedTurn{{events: turn.events[1:]}} },
		"was shown the history": func(e *evidence) { e.earlier = map[string][]string{p.id: {"another"}} },
		"sender of t0 still":    func(e *evidence) { e.sent = []*message{{plan: p}} },
		"after their end":       func(e *evidence) { e.late = []*threadv1.Entry{{}} },
		"was never made":        func(e *evidence) { delete(e.tallies, id) },
		"sent again unasked":    func(e *evidence) { e.tallies[id] = tally{entered: 2, committed: 1} },
		"before its approval":   func(e *evidence) { e.tallies[id] = tally{entered: 1, committed: 1, unapproved: true} },
		"no model made":         func(e *evidence) { e.tallies["stray"] = tally{entered: 1} },
		"audited 0 times":       func(e *evidence) { e.audited = nil },
		"does not verify":       func(e *evidence) { e.verify.Code = 1 },
		"rejected transcripts":  func(e *evidence) { e.rejected = []string{"a call has no result"} },
		"still wait":            func(e *evidence) { e.waiting = []*registryv1.Record{{}} },
	} {
		e := *sound
		e.turns, e.tallies = maps.Clone(e.turns), maps.Clone(e.tallies)
		spoil(&e)
		requireProblem(t, &e, want)
	}

	// A person who retries without looking really does repeat a write.
	w.person.careless.Store(true)
	killed := w.traps.once(t, toolCommitted, w.Processes[harness.All].Kill)
	w.send("careless", w.plans.add("openai-chat", step{write}))
	killed()
	w.restart(harness.All)
	requireProblem(t, w.gather(), "was repeated")
}

func requireProblem(t *testing.T, e *evidence, want string) {
	t.Helper()
	if problems := e.problems(); !slices.ContainsFunc(problems, func(p string) bool { return strings.Contains(p, want) }) {
		t.Errorf("no problem says %q: %q", want, problems)
	}
}
