package scenarios

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	workspacev1 "github.com/parley-agents/parley/pkg/gen/parley/workspace/v1"
	"github.com/parley-agents/parley/pkg/identity"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// hosts is a split stack whose fake server tells if two copies of it ever run.
// A call with the arguments `held` stays in flight until release is closed.
type hosts struct {
	*world
	release chan struct{}
}

const held = `{"held":true}`

func startHosts(t *testing.T) *hosts {
	h := &hosts{release: make(chan struct{})}
	h.world = start(t, options{mode: harness.Split, answer: func(w http.ResponseWriter, r *http.Request, call harness.ToolCall) {
		if call.Arguments == held {
			select {
			case <-h.release:
			case <-r.Context().Done():
			}
		}
		fmt.Fprint(w, "did ", call.Arguments)
	}})
	entry, err := os.ReadFile(filepath.Join(h.Home, "mcp.json"))
	equal(t, err, nil)
	h.Write("mcp.json", strings.Replace(string(entry), `"]`, fmt.Sprintf(`", %q]`, filepath.Join(t.TempDir(), "lock")), 1))
	h.Must("mcp", "restart", "fake")
	t.Cleanup(func() { equal(t, h.count(harness.ToolCall{Tool: "twice"}), 0) })
	return h
}

func (h *hosts) count(want harness.ToolCall) int {
	return len(slices.DeleteFunc(h.tool.Calls(), func(call harness.ToolCall) bool { return call != want }))
}

// host is one replica of mcp-host, as the gate and the gateway reach it.
type host struct {
	*harness.Process
	t             *testing.T
	address       string
	gate, gateway *grpc.ClientConn
}

func (h *hosts) reach(p *harness.Process) *host {
	var found []string
	harness.Eventually(h.t, "a replica listens", func() bool {
		found = regexp.MustCompile(`serving gRPC.*?(127\.0\.0\.1:\d+)`).FindStringSubmatch(p.Stderr.String())
		return found != nil
	})
	as := func(service string) *grpc.ClientConn {
		id, err := identity.Load(h.Credentials, service)
		equal(h.t, err, nil)
		conn, err := grpc.NewClient(found[1], grpc.WithTransportCredentials(credentials.NewTLS(id.TLS())), grpc.WithAuthority(rpc.MCPHost))
		equal(h.t, err, nil)
		h.t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	return &host{Process: p, t: h.t, address: found[1], gate: as(rpc.Registry), gateway: as(rpc.Gateway)}
}

// two returns the stack's replica, which holds the server, and a new one that knows it.
func (h *hosts) two() (holder, other *host) {
	holder = h.reach(h.Processes[rpc.MCPHost])
	other = h.reach(h.Launch(rpc.MCPHost))
	other.awaitHolder(holder)
	return holder, other
}

// servers is empty if the replica does not answer.
func (r *host) servers() []*mcphostv1.Server {
	resp, _ := mcphostv1.NewHostServiceClient(r.gateway).ListServers(r.t.Context(), &mcphostv1.ListServersRequest{Caller: caller.Owner()})
	return resp.GetServers()
}

func (r *host) awaitHolder(holder *host) {
	harness.Eventually(r.t, holder.address+" runs the server", func() bool {
		return slices.ContainsFunc(r.servers(), func(s *mcphostv1.Server) bool {
			return s.GetHost() == holder.address && s.GetState() == mcphostv1.State_STATE_READY
		})
	})
}

// answer is a call's text, or how it failed.
type answer struct {
	text string
	code codes.Code
}

func (r *host) call(server, tool, arguments, workspace string) answer {
	stream, err := toolv1.NewToolProviderServiceClient(r.gate).Call(r.t.Context(), &toolv1.CallRequest{
		Caller: caller.Owner(), Origin: &toolv1.Origin{Workspace: workspace}, Arguments: []byte(arguments),
		Ref: &toolv1.Ref{Provider: rpc.MCPHost, Server: server, Tool: tool},
	})
	var resp *toolv1.CallResponse
	if err == nil {
		resp, err = stream.Recv()
	}
	if err != nil {
		return answer{code: status.Code(err)}
	}
	text, _ := toolresult.Read(resp.GetResult())
	return answer{text: text}
}

// hold returns once a write through r has reached the server.
func (h *hosts) hold(r *host) <-chan answer {
	done, before := make(chan answer, 1), h.count(harness.ToolCall{Tool: "change", Arguments: held})
	go func() { done <- r.call("fake", "change", held, "") }()
	harness.Eventually(h.t, "the write is in flight", func() bool { return h.count(harness.ToolCall{Tool: "change", Arguments: held}) > before })
	return done
}

func TestAServerMovesWhenItsHostIsKilled(t *testing.T) {
	h := startHosts(t)
	holder, other := h.two()
	for range 4 { // the gateway takes the replicas in turn
		h.Must("mcp", "restart", "fake")
		equal(t, h.Must("tools", "call", harness.Look, `{}`), "did {}")
	}
	write := h.hold(other)
	holder.Kill()
	equal(t, <-write, answer{code: codes.Unavailable}) // it may have run
	equal(t, other.call("fake", "change", `{"n":1}`, ""), answer{text: `did {"n":1}`})
	other.awaitHolder(other)
	equal(t, h.Must("ask", call(harness.Look, `{}`)), "did {}")
	equal(t, h.count(harness.ToolCall{Tool: "change", Arguments: held}), 1)
}

func TestADrainingHostFinishesItsCallsAndThenHandsOver(t *testing.T) {
	h := startHosts(t)
	holder, other := h.two()
	own, handed := h.hold(holder), h.hold(other)
	holder.Signal(syscall.SIGTERM)
	harness.Eventually(t, "it takes no more calls", func() bool { return holder.call("", "glob", `{"pattern":"*"}`, "").code == codes.Unavailable })
	next := h.Go("tools", "call", harness.Change, `{"n":1}`)
	close(h.release)
	equal(t, <-own, answer{text: "did " + held})
	equal(t, <-handed, answer{text: "did " + held})
	equal(t, next.Output(), `did {"n":1}`)
	equal(t, holder.Wait().Code, 0)
	other.awaitHolder(other)
	equal(t, strings.Contains(other.Stderr.String(), "a replica is gone"), false)
}

func TestAHostThatIsCutOffEndsItsServerBeforeAnotherStartsIt(t *testing.T) {
	h := startHosts(t)
	first, wire := h.reach(h.Processes[rpc.MCPHost]), harness.NewCable(t, strings.TrimPrefix(h.NATSURL, "nats://"))
	holder := h.reach(h.Go("serve", rpc.MCPHost, "--nats", "nats://"+wire.Address, "--credentials", h.Credentials))
	holder.awaitHolder(first)
	first.Signal(syscall.SIGTERM)
	holder.awaitHolder(holder)
	other := h.reach(h.Launch(rpc.MCPHost))
	other.awaitHolder(holder)

	write := h.hold(holder)
	wire.Cut()
	equal(t, <-write, answer{code: codes.Unavailable})
	equal(t, other.call("fake", "change", `{"n":1}`, ""), answer{text: `did {"n":1}`})
	wire.Mend()
	holder.awaitHolder(other)
	equal(t, holder.call("fake", "change", `{"n":2}`, ""), answer{text: `did {"n":2}`})
	other.Kill()
	holder.awaitHolder(holder)
}

func TestHostsShareFilesAndWorkspaces(t *testing.T) {
	h := startHosts(t)
	one, other := h.two()
	opened, err := workspacev1.NewWorkspaceServiceClient(one.gateway).OpenWorkspace(t.Context(), &workspacev1.OpenWorkspaceRequest{Caller: caller.Owner(), Dir: t.TempDir()})
	equal(t, err, nil)
	for workspace, text := range map[string]string{"": "of the agent", opened.GetWorkspace(): "of the terminal"} {
		contains(t, one.call("", "write_file", fmt.Sprintf(`{"path":"note.txt","content":%q}`, text), workspace).text, "Created")
		contains(t, other.call("", "read_file", `{"path":"note.txt"}`, workspace).text, text)
	}
}
