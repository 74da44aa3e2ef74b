//go:build bench

package bench

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/turn"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// follow runs a turn, and tells parked the id of the approval that it waits for.
func follow(ctx context.Context, conn *grpc.ClientConn, thread string, parked func(id string)) error {
	follower := turn.Follower{
		Runtime: runtimev1.NewRuntimeServiceClient(conn), Request: &runtimev1.AskRequest{Agent: "assistant", Thread: thread, Text: "hello"},
		OnUpdate: func(update *runtimev1.AskResponse) {
			for _, wait := range update.GetEvent().GetParked().GetWaits() {
				parked(wait.GetId())
			}
		},
	}
	_, err := follower.Run(ctx)
	return err
}

func TestParkedTurns(t *testing.T) {
	const parked = 10_000
	r := newRig(t, "supervised", "-write").start()
	conn := r.Dial()
	resume := func(thread string) time.Duration {
		var approved time.Time
		must(0, follow(t.Context(), conn, thread, func(id string) {
			approved = time.Now()
			must(registryv1.NewApprovalServiceClient(conn).Decide(t.Context(), &registryv1.DecideRequest{Id: id, Decision: registryv1.Decision_DECISION_APPROVE}))
		}))
		return time.Since(approved)
	}
	resume("warm-up")
	// NATS keeps what was just written in memory for ten seconds.
	settle := func() (rss, goroutines float64) {
		time.Sleep(45 * time.Second)
		return memory(r.pid(), "VmRSS"), r.goroutines()
	}
	rssBefore, goroutinesBefore := settle()
	inParallel(parked, func(i int) error {
		ctx, leave := context.WithCancel(t.Context())
		defer leave()
		if err := follow(ctx, conn, strconv.Itoa(i), func(string) { leave() }); ctx.Err() == nil {
			return fmt.Errorf("the turn did not park: %w", err)
		}
		return nil
	})
	rss, goroutines := settle()
	atMost(t, "10,000 parked turns: memory added", rss-rssBefore, 50, "MiB")
	atMost(t, "10,000 parked turns: goroutines added for each", (goroutines-goroutinesBefore)/parked, 0.01, "")
	report("10,000 parked turns: `parley approvals list`", ms(timed(3, func() { r.Must("approvals", "list", "--json") })), "ms")

	var times []time.Duration
	for i := range 51 {
		times = append(times, resume(fmt.Sprint("resume", i)))
	}
	atMost(t, "from an approval to the end of its turn", ms(median(times)), 50, "ms")
}

func TestTakeover(t *testing.T) {
	asked := make(chan struct{}, 1)
	fake := modeltest.New(t, func(modeltest.Request) modeltest.Reply {
		asked <- struct{}{}
		return modeltest.Reply{Hold: make(chan struct{})}
	})
	s := harness.New(t, harness.Split)
	s.Write("config.yaml", harness.ModelsYAML(fake, "openai-chat"))
	s.Start().Go("ask", "hello")
	<-asked
	var worst time.Duration
	for range 3 {
		worker := s.Processes[rpc.Runtime]
		next := s.Launch(rpc.Runtime)
		harness.Eventually(t, "the next replica is up", func() bool { return strings.Contains(next.Stderr.String(), "serving gRPC") })
		worst = max(worst, timed(1, func() { worker.Kill(); <-asked }))
	}
	atMost(t, "from a worker's death to its turn going on, at worst", worst.Seconds(), 5, "s")
}

func TestALongThread(t *testing.T) {
	r := newRig(t, "trusted")
	r.Write("config.yaml", fmt.Sprintf(`models: {default: "y:m", providers: {y: {api: openai-chat, base_url: "http://%s/v1", context_tokens: 8000}}}`, r.model))
	r.Write("agents/assistant/agent.json5", `{tools: []}`)
	conn, text := r.start().Dial(), strings.Repeat("lorem ipsum ", 8)
	turns := func(n int) time.Duration { return timed(n, func() { must(0, ask(t.Context(), conn, "t", text)) }) }
	cold := func() (times []time.Duration) {
		for range 7 {
			r.Must("down")
			conn = r.start().Dial()
			must(0, ask(t.Context(), conn, "other", text))
			times = append(times, turns(1))
		}
		return times
	}
	turns(50)
	early, earlyCold := turns(100), median(cold())
	turns(750)
	late, lateCold := turns(100), median(cold())
	report("a thread's thousandth turn, with a context of 8,000 tokens", ms(late), "ms")
	atMost(t, "a thread's thousandth turn against its hundredth", float64(late)/float64(early), 1.5, "×")
	report("a thread's hundredth turn, just after a restart", ms(earlyCold), "ms")
	report("a thread's thousandth turn, just after a restart", ms(lateCold), "ms")
}

func TestManyThreads(t *testing.T) {
	r := newRig(t, "trusted").start()
	conn := r.Dial()
	inParallel(100_000, func(i int) error { return ask(t.Context(), conn, strconv.Itoa(i), "hello") })
	r.Processes[harness.All].Kill()
	atMost(t, "100,000 threads: ready after kill -9", r.timeToReady().Seconds(), 2, "s")
	r.Must("down")
	atMost(t, "100,000 threads: ready after a clean stop", r.timeToReady().Seconds(), 2, "s")
	list := func() { r.Must("threads", "list", "--limit", "20") }
	report("100,000 threads: `parley threads list`, the first time", timed(1, list).Seconds(), "s")
	report("100,000 threads: `parley threads list`, again", ms(timed(3, list)), "ms")
}
