//go:build long

package chaos

import (
	"fmt"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestAScheduleFiresOnceWithTwoReplicas(t *testing.T) {
	t.Parallel()
	w := newWorld(t, harness.Split)
	defer w.check()
	first := w.Processes[rpc.Runtime]
	w.replicate(rpc.Runtime)
	p, at := w.plans.add("gemini", step{write}, step{gated}), time.Now().UTC().Add(70*time.Second).Truncate(time.Minute)
	w.writeAgent(p.agent, fmt.Sprintf(`schedule: [{cron: "%d %d * * *", message: %q}]`, at.Minute(), at.Hour(), p.id))
	ended := w.traps.once(t, replyStored, func() {})
	time.Sleep(time.Until(at))
	ended()

	// A replica that starts makes up for the last minute, and so fires it again.
	first.Kill()
	w.replicate(rpc.Runtime)
	w.send("later", w.plans.add(p.agent, step{write}))
}
