//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestSplitBesideSingle(t *testing.T) {
	names := []string{"one process", "split", "split, on a NATS cluster"}
	var loads []load
	for i, stack := range []*harness.Stack{harness.New(t, harness.Single), harness.New(t, harness.Split), harness.NewCluster(t, 1).Stack} {
		r := rigOn(t, stack, 0, "trusted").start()
		conn, n := r.Dial(), 0
		report("a turn alone: "+names[i], ms(timed(101, func() { n++; must(0, ask(t.Context(), conn, fmt.Sprint(n), "hello")) })), "ms")
		loads = append(loads, r.turnsOverMCP().callers(32))
	}
	for i, rate := range interleave(t, loads...) {
		report("turns, 32 at once: "+names[i], rate, "/s")
	}
}

// A turn is two answers of the model, so a replica can run 10 a second, and four leave the
// processors mostly idle.
const (
	slowModel       = 200 * time.Millisecond
	turnsPerReplica = 4
)

func TestThroughputGrowsWithRuntimeReplicas(t *testing.T) {
	r := rigOn(t, harness.New(t, harness.Split), slowModel, "trusted")
	r.Write("config.yaml", fmt.Sprintf("%sturns: {concurrent: %d}\n", must(os.ReadFile(filepath.Join(r.Home, "config.yaml"))), turnsPerReplica))
	turns, running, alone := r.start().turnsOverMCP(), 1, 0.0
	for _, replicas := range []int{1, 2, 4} {
		for ; running < replicas; running++ {
			p := r.Launch(rpc.Runtime)
			harness.Eventually(t, "another runtime serves", func() bool { return strings.Contains(p.Stderr.String(), "serving gRPC") })
		}
		rate := interleave(t, turns.callers(4*turnsPerReplica*replicas))[0]
		name := fmt.Sprintf("turns with a slow model, runtime replicas: %d", replicas)
		if report(name, rate, "/s"); replicas == 1 {
			alone = rate
		} else {
			atLeast(t, name, rate/alone, 0.85*float64(replicas), "× one")
		}
	}
}
