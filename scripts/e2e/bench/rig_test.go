//go:build bench

package bench

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/turn"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const yardstick = "github.com/parley-agents/parley/scripts/e2e/yardstick"

// rig is a stack with the yardstick's model and its echo tool, published.
type rig struct {
	*harness.Stack
	t                *testing.T
	model, pprofPort string
}

func newRig(t *testing.T, profile string, echoFlags ...string) *rig {
	r := rigOn(t, harness.New(t, harness.Single), 0, profile, echoFlags...)
	_, r.pprofPort, _ = net.SplitHostPort(harness.FreeAddress(t))
	r.Env = append(r.Env, "PARLEY_PPROF_PORT="+r.pprofPort)
	return r
}

func rigOn(t *testing.T, stack *harness.Stack, modelDelay time.Duration, profile string, echoFlags ...string) *rig {
	r := &rig{Stack: stack, t: t, model: harness.FreeAddress(t)}
	serve(t, r.model, harness.Binary(t, yardstick), "model", "-addr", r.model, "-delay", modelDelay.String())
	r.Write("config.yaml", fmt.Sprintf(`
models: {default: "y:m", providers: {y: {api: openai-chat, base_url: "http://%s/v1"}}}
external_access: {mcp: {enabled: true}, a2a: {enabled: true}, rate_limit: {per_minute: 0, concurrent: 0}}
`, r.model))
	r.Write("agents/assistant/agent.json5", fmt.Sprintf(`{
  security: {profile: %q, tools: {%s}},
  external_access: {mcp: true, a2a: true, description: "Echoes", tools: ["mcp__*"]},
}`, profile, map[string]string{"trusted": `"mcp__*": {approval: "never"}`}[profile]))
	r.Write("mcp.json", fmt.Sprintf(`{"mcpServers": {"y": %s}}`, echoServer(t, echoFlags...)))
	return r
}

func echoServer(t *testing.T, flags ...string) string {
	return fmt.Sprintf(`{"command": %q, "args": %s}`, harness.Binary(t, yardstick), must(json.Marshal(append([]string{"echo"}, flags...))))
}

func (r *rig) start() *rig {
	r.Start()
	r.Must("tools", "list")
	return r
}

func (r *rig) pid() int { return r.Processes[harness.All].PID() }

// serve starts a program, and waits until it listens on address.
func serve(t *testing.T, address, program string, args ...string) {
	harness.Spawn(t, exec.Command(program, args...))
	harness.Eventually(t, program+" listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// baseline builds one of the yardstick's baselines, with its own library versions.
func baseline(t *testing.T, name string) string {
	program := filepath.Join(harness.Root(), ".bin", "e2e", "baseline-"+name)
	cmd := exec.Command("go", "build", "-o", program, "./"+name)
	cmd.Dir, cmd.Env = filepath.Join(harness.Root(), "scripts", "e2e", "yardstick", "baselines"), append(os.Environ(), "GOWORK=off")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", name, err, output)
	}
	return program
}

func get(url string) string {
	resp, err := http.Get(url)
	must(0, err)
	defer resp.Body.Close()
	return string(must(io.ReadAll(resp.Body)))
}

func (r *rig) goroutines() (n float64) {
	must(fmt.Sscanf(get("http://127.0.0.1:"+r.pprofPort+"/debug/pprof/goroutine?debug=1"), "goroutine profile: total %g", &n))
	return n
}

// ask runs one turn, and checks that the text came back.
func ask(ctx context.Context, conn *grpc.ClientConn, thread, text string) error {
	follower := turn.Follower{Runtime: runtimev1.NewRuntimeServiceClient(conn), Request: &runtimev1.AskRequest{Agent: "assistant", Thread: thread, Text: text}}
	ended, err := follower.Run(ctx)
	if err == nil && !strings.Contains(ended.GetText(), text) {
		err = fmt.Errorf("the reply was %.200s", ended.GetText())
	}
	return err
}

// inParallel runs n jobs, 32 at a time.
func inParallel(n int, job func(i int) error) {
	var group errgroup.Group
	group.SetLimit(32)
	for i := range n {
		group.Go(func() error { return job(i) })
	}
	must(0, group.Wait())
}

// timeToReady starts the stack, and times it up to the line that says that it is ready.
func (r *rig) timeToReady() time.Duration {
	harness.Binary(r.t, harness.Parley)
	return timed(1, func() {
		for up := r.Launch(harness.All); !strings.Contains(up.Stdout.String(), "ready"); time.Sleep(time.Millisecond) {
			select {
			case <-up.Done():
				r.t.Fatal(up.Stderr.String())
			default:
			}
		}
	})
}
