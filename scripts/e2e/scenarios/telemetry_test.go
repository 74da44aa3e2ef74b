package scenarios

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const callersTrace = "4bf92f3577b34da6a3ce929d0e0e4736"

// collector keeps the spans of callersTrace, and the text of all spans.
type collector struct {
	mu    sync.Mutex
	spans map[string]span
	text  strings.Builder
}

type span struct{ name, parent string }

func (c *collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	export := &collectorv1.ExportTraceServiceRequest{}
	_ = proto.Unmarshal(body, export) // the test then misses its spans
	c.mu.Lock()
	defer c.mu.Unlock()
	c.text.Write(body)
	for _, resource := range export.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				if hex.EncodeToString(s.GetTraceId()) == callersTrace {
					c.spans[hex.EncodeToString(s.GetSpanId())] = span{name: s.GetName(), parent: hex.EncodeToString(s.GetParentSpanId())}
				}
			}
		}
	}
}

// lineage names the span in a traceparent and all above it, outermost first.
func (c *collector) lineage(traceparent string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var names []string
	id := strings.Split(traceparent+"--", "-")[2]
	for s, ok := c.spans[id]; ok; s, ok = c.spans[s.parent] {
		names = append(names, s.name[strings.LastIndexByte(s.name, '.')+1:])
	}
	slices.Reverse(names)
	return strings.Join(names, " > ")
}

func TestATraceFollowsACallThroughAnApprovalIntoTheModelAndTheTool(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		t.Parallel()
		spans, atModel, atTool := &collector{spans: map[string]span{}}, make(chan string, 2), make(chan string, 1)
		otlp := httptest.NewServer(spans)
		t.Cleanup(otlp.Close)
		w := &world{t: t, model: modeltest.New(t, obey), Stack: harness.New(t, mode)}
		target, err := url.Parse(w.model.URL)
		equal(t, err, nil)
		front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
			atModel <- r.In.Header.Get("Traceparent")
			r.SetURL(target)
		}})
		t.Cleanup(front.Close)
		w.UseTool(func(_ http.ResponseWriter, r *http.Request, _ harness.ToolCall) {
			atTool <- r.Header.Get("Traceparent")
		})
		w.Write("config.yaml", strings.ReplaceAll(harness.ModelsYAML(w.model, "anthropic"), w.model.URL, front.URL)+doorOpen)
		w.agent("support", published("", harness.Change))
		w.Env = append(w.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+otlp.URL, "OTEL_BSP_SCHEDULE_DELAY=50", "PARLEY_LOG_FORMAT=json", "PARLEY_LOG_LEVEL=debug")
		w.Start()
		w.Must("tools", "list")
		token := strings.TrimSpace(w.Must("tokens", "mint", "--label", "partner", "--all-agents"))

		var caller sync.WaitGroup
		caller.Go(func() {
			w.post(token, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ask_support","arguments":{"message":%q}}}`,
				call(harness.Change, `{"note":"confidential"}`)), "Traceparent", "00-"+callersTrace+"-00f067aa0ba902b7-01")
		})
		w.Must("approvals", "approve", w.awaited().ID)
		caller.Wait()

		const turn = "/mcp > RuntimeService/Ask > invoke_agent support > "
		for traceparent, want := range map[string]string{
			<-atModel: turn + "chat m", <-atModel: turn + "chat m",
			<-atTool: turn + "RegistryService/Call > execute_tool " + harness.Change + " > ToolProviderService/Call",
		} {
			harness.Eventually(t, traceparent+" is "+want, func() bool { return spans.lineage(traceparent) == want })
		}
		spans.mu.Lock()
		defer spans.mu.Unlock()
		contains(t, spans.text.String(), "gen_ai.usage.input_tokens")
		equal(t, strings.Contains(spans.text.String(), "confidential"), false)
		harness.Eventually(t, "a log line names the trace", func() bool { return slices.Contains(loggedTraces(w), callersTrace) })
	})
}

// loggedTraces fails on a whole line of a service's log that is not JSON.
func loggedTraces(w *world) (traces []string) {
	file, _ := os.ReadFile(filepath.Join(w.Home, "logs", "parley.log")) // one process has it
	text := string(file)
	if runtime := w.Processes[rpc.Runtime]; runtime != nil {
		text = runtime.Stderr.String()
	}
	for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
		var entry struct {
			Trace string `json:"trace_id"`
		}
		equal(w.t, json.Unmarshal([]byte(line), &entry), nil)
		traces = append(traces, entry.Trace)
	}
	return traces
}

func TestMetricsAreServedOffThePublicListener(t *testing.T) {
	t.Parallel()
	w, address := &world{t: t, model: modeltest.New(t, obey), Stack: harness.New(t, harness.Single)}, harness.FreeAddress(t)
	w.UseTool(nil)
	w.configure("")
	w.Env = append(w.Env, "PARLEY_METRICS_LISTEN="+address)
	w.Start()
	w.Must("ask", call(harness.Look, "{}"))

	equal(t, strings.Contains(w.request(http.MethodGet, "/metrics", "", ""), "parley_rpc"), false)
	w.URL = "http://" + address
	for _, want := range []string{
		`parley_turn_seconds_count{agent="assistant",outcome="done"} 1`,
		`parley_model_call_seconds_count{model="anthropic-fake:m",outcome="ok"} 2`,
		`parley_tool_call_seconds_count{outcome="ok",provider="mcp-host",server="fake"} 1`,
		`parley_model_tokens_total{model="anthropic-fake:m",type="input"}`,
		`parley_turns_running{service="agent-runtime"} 0`,
		`parley_nats_connected{service="vault"} 1`,
	} {
		harness.Eventually(t, "the metrics have "+want, func() bool { return strings.Contains(w.request(http.MethodGet, "/metrics", "", ""), want) })
	}
}
