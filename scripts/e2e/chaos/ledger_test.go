package chaos

import (
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// tally is what has happened to one call.
type tally struct {
	// At the tool.
	entered, running, committed int
	unapproved                  bool
	// By the person: a retry counts once for each attempt that it follows.
	approved bool
	retries  int
}

// ledger is the far end of the fake tool, which no kill reaches.
type ledger struct {
	traps *traps

	mu      sync.Mutex
	tallies map[string]tally
}

func opOf(arguments []byte) string {
	var args struct {
		Op string `json:"op"`
	}
	_ = json.Unmarshal(arguments, &args) // a call with no op is in no plan, which the check reports
	return args.Op
}

func (l *ledger) note(id string, change func(*tally)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.tallies[id]
	change(&t)
	l.tallies[id] = t
}

func (l *ledger) all() map[string]tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.tallies)
}

// answer takes a moment over a call, and gives it up if its caller has gone by then.
func (l *ledger) answer(w http.ResponseWriter, r *http.Request, call harness.ToolCall) {
	id, tool := opOf([]byte(call.Arguments)), "mcp__fake_"+call.Tool
	l.note(id, func(t *tally) {
		t.entered, t.running, t.unapproved = t.entered+1, t.running+1, t.unapproved || tool == gated && !t.approved
	})
	defer l.note(id, func(t *tally) { t.running-- })
	if tool != read {
		l.traps.reach(toolEntered)
	}
	select {
	case <-r.Context().Done():
		return
	case <-time.After(5 * time.Millisecond):
	}
	l.note(id, func(t *tally) { t.committed++ })
	if tool != read {
		l.traps.reach(toolCommitted)
	}
	fmt.Fprint(w, "did ", id)
}
