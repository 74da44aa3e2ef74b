package mcphost_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/services/mcphost"
)

const (
	starting   = mcphostv1.State_STATE_STARTING
	ready      = mcphostv1.State_STATE_READY
	sleeping   = mcphostv1.State_STATE_SLEEPING
	needsLogin = mcphostv1.State_STATE_NEEDS_LOGIN
	failed     = mcphostv1.State_STATE_FAILED
	disabled   = mcphostv1.State_STATE_DISABLED
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// rig is mcp-host, seen as the gate and an administrator see it.
type rig struct {
	testing.TB
	stack   *servicetest.Stack
	service *mcphost.Service
	home    home.Dir
	cfg     *config.Config
	vault   *vault
	tools   toolv1.ToolProviderServiceClient
	host    mcphostv1.HostServiceClient
	// project is where requests come from.
	project string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigFor(t)
}

func rigFor(t testing.TB) *rig {
	return &rig{TB: t, home: home.Dir(t.TempDir()), cfg: config.Default(), vault: &vault{values: map[string][][]byte{}}}
}

// fake returns the entry of a fake server, whose folder starts with these files.
func (r *rig) fake(name string, files ...string) (config.Server, folder) {
	dir := folder(filepath.Join(r.TempDir(), name))
	check(os.MkdirAll(string(dir), 0o700))
	for _, file := range files {
		dir.put(file, "")
	}
	entry := config.NewServer()
	entry.Command, entry.Args = must(os.Executable()), []string{"fake", string(dir)}
	return entry, dir
}

// add configures a global fake server.
func (r *rig) add(name string, files ...string) (dir folder) {
	r.cfg.Servers[name], dir = r.fake(name, files...)
	return dir
}

// edit changes an entry, and puts the change in force if the service runs.
func (r *rig) edit(name string, change func(*config.Server)) {
	entry, ok := r.cfg.Servers[name]
	if !ok {
		entry = config.NewServer()
	}
	change(&entry)
	if r.cfg.Servers[name] = entry; r.stack != nil {
		r.stack.Configure(r.cfg)
	}
}

func (r *rig) start() {
	build := func(deps service.Deps) service.Service {
		if strings.HasPrefix(r.Name(), "TestAcrossAHop/") {
			return newPair(r, deps)
		}
		r.service = mcphost.New(deps)
		return r.service
	}
	r.stack = servicetest.Start(r.TB, r.home, r.cfg, service.Named(rpc.Vault, r.vault.attach), service.Named(rpc.MCPHost, build))
	r.tools = toolv1.NewToolProviderServiceClient(r.stack.Deps[rpc.Registry].RPC.Conn(rpc.MCPHost))
	r.host = mcphostv1.NewHostServiceClient(r.stack.Deps[rpc.Gateway].RPC.Conn(rpc.MCPHost))
}

func (r *rig) until(what string, ok func() bool) {
	r.Helper()
	servicetest.Eventually(r.TB, what, ok)
}

func (r *rig) server(name string) *mcphostv1.Server {
	for _, s := range must(r.host.ListServers(r.Context(), &mcphostv1.ListServersRequest{Caller: caller.Owner(), Project: r.project})).GetServers() {
		if s.GetName() == name {
			return s
		}
	}
	return nil
}

func (r *rig) await(name string, state mcphostv1.State) (s *mcphostv1.Server) {
	r.Helper()
	r.until(name+" is "+state.String(), func() bool {
		s = r.server(name)
		return s.GetState() == state
	})
	return s
}

func (r *rig) list(have string) *toolv1.ListToolsResponse {
	return must(r.tools.ListTools(r.Context(), &toolv1.ListToolsRequest{Project: r.project, HaveVersion: have}))
}

func (r *rig) set(server string) *toolv1.ToolSet {
	for _, set := range r.list("").GetSets() {
		if set.GetServer() == server {
			return set
		}
	}
	return nil
}

func (r *rig) names(server string) string {
	var names []string
	for _, t := range r.set(server).GetTools() {
		names = append(names, t.GetName())
	}
	return strings.Join(names, " ")
}

func (r *rig) request(server, tool, arguments string) *toolv1.CallRequest {
	return &toolv1.CallRequest{
		Caller: caller.Owner(), Origin: &toolv1.Origin{Project: r.project}, Arguments: []byte(arguments),
		Ref: &toolv1.Ref{Provider: rpc.MCPHost, Project: r.set(server).GetProject(), Server: server, Tool: tool},
	}
}

// outcome is how a call ended.
type outcome struct {
	*toolv1.CallResponse
	progress []*toolv1.Progress
	err      error
}

func (o outcome) text() string {
	if o.err != nil {
		return o.err.Error()
	}
	text, _ := toolresult.Read(o.GetResult())
	return text
}

func (r *rig) send(ctx context.Context, req *toolv1.CallRequest) (o outcome) {
	stream := must(r.tools.Call(ctx, req))
	for {
		if o.CallResponse, o.err = stream.Recv(); o.GetProgress() == nil {
			return o
		}
		o.progress = append(o.progress, o.GetProgress())
	}
}

func (r *rig) call(server, tool, arguments string) outcome {
	return r.send(r.Context(), r.request(server, tool, arguments))
}

// id tells one process of a server from the next.
func (r *rig) id(server string) string {
	r.Helper()
	o := r.call(server, "id", `{}`)
	r.ended(o, codes.OK, "")
	return o.text()
}

func (r *rig) sh(server, script string) string {
	return r.call(server, "sh", `{"text":`+quote(script)+`}`).text()
}

// begin makes a call and returns the function that waits for it.
func (r *rig) begin(ctx context.Context, server, tool string) func() outcome {
	req, done := r.request(server, tool, `{}`), make(chan outcome, 1)
	go func() { done <- r.send(ctx, req) }()
	return func() outcome { return <-done }
}

func (r *rig) log(name string) string {
	return must(r.host.ReadLog(r.Context(), &mcphostv1.ReadLogRequest{Caller: caller.Owner(), Name: name, Lines: 100})).GetText()
}

func (r *rig) reload() string {
	return strings.Join(must(r.host.Reload(r.Context(), &mcphostv1.ReloadRequest{Caller: caller.Owner()})).GetChanges(), "\n")
}

func (r *rig) ended(o outcome, code codes.Code, part string) {
	r.Helper()
	if status.Code(o.err) != code || !strings.Contains(o.text(), part) {
		r.Fatalf("want %v with %q, got: %.500s", code, part, o.text())
	}
}

func (r *rig) contains(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("want %q in: %.2000s", part, text)
		}
	}
}

func (r *rig) lacks(text, part string) {
	r.Helper()
	if strings.Contains(text, part) {
		r.Errorf("%q is in: %.2000s", part, text)
	}
}

func equal[T comparable](r *rig, got, want T) {
	r.Helper()
	if got != want {
		r.Errorf("got %v, want %v", got, want)
	}
}

// vault keeps every value that a name has had, in memory.
type vault struct {
	vaultv1.UnimplementedVaultServiceServer
	servicetest.Idle
	mu     sync.Mutex
	values map[string][][]byte
}

func (v *vault) attach(deps service.Deps) *vault {
	v.Deps = deps
	vaultv1.RegisterVaultServiceServer(deps.RPC, v)
	return v
}

func (v *vault) set(name, value string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.values[name] = append(v.values[name], []byte(value)); v.Deps.Bus != nil {
		v.Deps.Bus.Announce(bus.VaultChanged, &vaultv1.Changed{Name: name})
	}
}

func (v *vault) Read(ctx context.Context, req *vaultv1.ReadRequest) (*vaultv1.ReadResponse, error) {
	if own, _ := v.ReadOwn(ctx, &vaultv1.ReadOwnRequest{Name: req.GetName()}); own != nil && own.GetRevision() > 0 {
		return &vaultv1.ReadResponse{Value: own.GetValue()}, nil
	}
	return nil, status.Error(codes.NotFound, "no such secret")
}

func (v *vault) ReadOwn(_ context.Context, req *vaultv1.ReadOwnRequest) (*vaultv1.ReadOwnResponse, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if all := v.values[req.GetName()]; len(all) > 0 {
		return &vaultv1.ReadOwnResponse{Value: all[len(all)-1], Revision: uint64(len(all))}, nil
	}
	return &vaultv1.ReadOwnResponse{}, nil
}

func (v *vault) WriteOwn(_ context.Context, req *vaultv1.WriteOwnRequest) (*vaultv1.WriteOwnResponse, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if req.GetRevision() != uint64(len(v.values[req.GetName()])) {
		return nil, status.Error(codes.Aborted, "changed")
	}
	v.values[req.GetName()] = append(v.values[req.GetName()], req.GetValue())
	return &vaultv1.WriteOwnResponse{Revision: req.GetRevision() + 1}, nil
}
