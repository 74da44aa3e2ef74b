//go:build long

package limits

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	// memoryCap is all that the stack, or a command, may write to. Past it Go's runtime dies.
	memoryCap = 1536 * mib
)

// rig is a stack with both doors open, and an MCP server and a remote agent that
// answer with as much as they are asked for.
type rig struct {
	*harness.Stack
	t                          *testing.T
	admin                      *dashboardtest.Client
	token, far, metrics, setup string
}

func start(t *testing.T) *rig {
	far := httptest.NewServer(http.HandlerFunc(oblige))
	t.Cleanup(far.Close)
	r := &rig{Stack: harness.New(t, harness.Single), t: t, far: far.URL, metrics: harness.FreeAddress(t)}
	r.Env = append(r.Env, "PARLEY_METRICS_LISTEN="+r.metrics)
	models := strings.ReplaceAll(harness.ModelsYAML(modeltest.New(t, play), "anthropic"), "{api:", "{context_tokens: 100000000, api:")
	r.setup = models + "external_access: {mcp: {enabled: true}, a2a: {enabled: true}, servers: [far]}\n"
	r.Write("config.yaml", r.setup)
	r.Write("mcp.json", fmt.Sprintf(`{"mcpServers": {"far": {"url": %q, "readOnly": ["*"]}}}`, far.URL))
	r.Write("agents/assistant/agent.json5", fmt.Sprintf(`{security: {profile: "trusted"}, external_access: {mcp: true, a2a: true, description: "Answers"},
		remote_agents: [{name: "far", url: %q, allow_insecure_http: true}, {name: "wordy", url: "%[1]s/wordy.json", allow_insecure_http: true}]}`, far.URL))
	r.limitMemory(r.Launch(harness.All))
	r.AwaitReady()
	r.token = r.Must("tokens", "mint", "--label", "partner", "--all-agents", "--server", "far")
	r.admin = dashboardtest.Admin(t, r.Stack)
	return r
}

func (r *rig) limitMemory(p *harness.Process) {
	if err := unix.Prlimit(p.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil); err != nil {
		r.t.Fatal(err)
	}
}

// play is a model that says "fine", unless its message is `tool {json}`, `words N` or `calls N`.
func play(req modeltest.Request) modeltest.Reply {
	verb, rest, _ := strings.Cut(req.Last().Text, " ")
	n, _ := strconv.Atoi(rest)
	switch {
	case req.Last().Role == modeltest.Tool:
		return modeltest.Reply{Text: req.Last().Text[:min(len(req.Last().Text), 2*kib)]}
	case verb == "words":
		return modeltest.Reply{Text: prose(n)}
	case verb == "calls":
		reply := modeltest.Reply{}
		for range n {
			reply.Calls = append(reply.Calls, modeltest.Call{Name: "list_dir", Arguments: "{}"})
		}
		return reply
	case strings.HasPrefix(rest, "{"):
		return modeltest.Reply{Calls: []modeltest.Call{{Name: verb, Arguments: rest}}}
	}
	return modeltest.Reply{Text: "fine"}
}

func letters(n int) string { return strings.Repeat("x", n) }

// prose is about n bytes of Markdown that JSON and HTML must escape.
func prose(n int) string {
	const line = "A \"quoted\" *naïve* <word> and `code`.\n"
	return strings.Repeat(line, n/len(line))
}

// numbered joins n copies of a form that has one %d.
func numbered(n int, form, between string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(form, i)
	}
	return strings.Join(items, between)
}

// command returns the exit code and the output.
func (r *rig) command(stdin string, args ...string) string {
	cmd := r.Command(args...)
	capped := exec.CommandContext(r.t.Context(), "sh", append([]string{"-c", fmt.Sprintf(`ulimit -d %d && exec "$@"`, memoryCap/kib), "sh"}, cmd.Args...)...)
	capped.Dir, capped.Env, capped.Stdin = cmd.Dir, cmd.Env, strings.NewReader(stdin)
	result := harness.Spawn(r.t, capped).Wait()
	return fmt.Sprint("exit ", result.Code, " ", result.Stdout, result.Stderr)
}

func (r *rig) tool(name, arguments string) string {
	return r.command(arguments, "tools", "call", name, "-")
}

// post returns the status and the body. headers are names and values.
func (r *rig) post(path, body string, headers ...string) string {
	req := httptest.NewRequestWithContext(r.t.Context(), http.MethodPost, r.URL+path, strings.NewReader(body))
	req.RequestURI, req.Header = "", http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Authorization": {"Bearer " + r.token},
		"A2a-Version": {"1.0"}, "Expect": {"100-continue"},
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := (&http.Client{Timeout: harness.Patience}).Do(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body) // what is missing fails the test
	return fmt.Sprint(resp.StatusCode, " ", string(text))
}

func (r *rig) mcp(tool, arguments string, headers ...string) string {
	return r.post("/mcp", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments), headers...)
}

func (r *rig) a2a(context, parts string) string {
	const form = `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"m%d","context_id":%q,"role":"ROLE_USER","parts":[%s]}}}`
	return r.post("/api/a2a/agents/assistant", fmt.Sprintf(form, time.Now().UnixNano(), context, parts))
}

// cpu is the processor time that the stack has used, which a busy machine hardly changes.
func (r *rig) cpu() (used time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", r.Processes[harness.All].PID()))
	if err != nil {
		r.t.Fatal(err)
	}
	const user, system, tick = 13, 14, 10 * time.Millisecond
	for _, field := range strings.Fields(string(stat))[user : system+1] {
		ticks, _ := strconv.Atoi(field)
		used += time.Duration(ticks) * tick
	}
	return used
}

// allocated is how many bytes the stack has ever allocated.
func (r *rig) allocated() float64 {
	client := dashboardtest.Anonymous(r.t, r.Stack)
	client.URL = "http://" + r.metrics
	_, rest, _ := strings.Cut(client.Get("/metrics").Body, "\ngo_memstats_alloc_bytes_total ")
	value, _, _ := strings.Cut(rest, "\n")
	bytes, err := strconv.ParseFloat(value, 64)
	if err != nil {
		r.t.Fatal(err)
	}
	return bytes
}
