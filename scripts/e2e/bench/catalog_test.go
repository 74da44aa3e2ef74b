//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func callTool(t *testing.T, conn *grpc.ClientConn, name, arguments string) {
	stream := must(registryv1.NewRegistryServiceClient(conn).Call(t.Context(), &registryv1.CallRequest{Name: name, Arguments: []byte(arguments)}))
	result := must(stream.Recv()).GetResult()
	if result == nil || result.GetIsError() {
		t.Fatalf("%s gave %.300s", name, result.GetJson())
	}
}

func TestFiftyServers(t *testing.T) {
	r := newRig(t, "trusted").start()
	var servers []string
	for i := range 50 {
		servers = append(servers, fmt.Sprintf(`"s%d": %s`, i, echoServer(t, "-delay", "2s")))
	}
	took := timed(1, func() {
		r.Write("mcp.json", `{"mcpServers": {`+strings.Join(servers, ",")+`}}`)
		if listed := strings.Count(r.Must("tools", "list"), "_echo "); listed != len(servers) {
			t.Fatalf("%d servers came up", listed)
		}
	})
	atMost(t, "50 servers that take 2 s each: all ready, against the slowest", took.Seconds()/2, 1.5, "×")
}

func TestFiveThousandTools(t *testing.T) {
	few := newRig(t, "trusted", "-tools", "4").start().Dial()
	r := newRig(t, "trusted", "-tools", "4999").start()
	many := r.Dial()
	atMost(t, "5,000 tools: listing them", ms(timed(21, func() {
		if tools := must(registryv1.NewRegistryServiceClient(many).ListTools(t.Context(), &registryv1.ListToolsRequest{Agent: "assistant"})).GetTools(); len(tools) < 5000 {
			t.Fatalf("%d tools", len(tools))
		}
	})), 20, "ms")
	report("5,000 tools: `parley tools list --json`, the whole command", ms(timed(5, func() { r.Must("tools", "list", "--json") })), "ms")
	atMost(t, "5,000 tools: searching them", ms(timed(21, func() { callTool(t, many, "search_tools", `{"query":"returns the given text dummy 4321"}`) })), 20, "ms")
	var withFew, withMany []time.Duration
	for range 9 {
		withFew = append(withFew, timed(100, func() { callTool(t, few, "mcp__y_echo", `{"text":"a"}`) }))
		withMany = append(withMany, timed(100, func() { callTool(t, many, "mcp__y_echo", `{"text":"a"}`) }))
	}
	atMost(t, "5,000 tools: a call, against one with 5", float64(median(withMany))/float64(median(withFew)), 1.2, "×")
}

func TestALargeResult(t *testing.T) {
	const size = 16 * mib
	s := harness.New(t, harness.Single)
	s.UseTool(func(w http.ResponseWriter, _ *http.Request, _ harness.ToolCall) {
		fmt.Fprint(w, strings.Repeat("x", size))
	})
	s.Start().Must("tools", "list")
	pid := s.Processes[harness.All].PID()
	before := memory(pid, "VmRSS")
	if got := len(s.Must("tools", "call", harness.Look)); got != size {
		t.Fatalf("got %d bytes", got)
	}
	atMost(t, "a 16 MiB result: peak memory added, against its size", (memory(pid, "VmHWM")-before)*mib/size, 6, "×")
}
