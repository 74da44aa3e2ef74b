//go:build long

package chaos

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestAFrozenBus(t *testing.T) {
	t.Parallel()
	outage(t, func(nats *harness.Process) { nats.Signal(syscall.SIGSTOP) },
		func(w *world) { w.Processes[harness.Bus].Signal(syscall.SIGCONT) })
}

func TestAnOutageIsNotChargedToATurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Split)
	defer w.check()
	const limit = 15 * time.Second
	w.limitTurns("gemini", limit)
	w.withTurnsUnderWay(w.Processes[harness.Bus].Kill)
	time.Sleep(limit)
	w.restart(harness.Bus)
}

func (w *world) limitTurns(agent string, limit time.Duration) {
	w.writeAgent(agent, fmt.Sprintf("limits: {turn_minutes: %g}", limit.Minutes()))
	w.Must("status") // puts the file in force
}
