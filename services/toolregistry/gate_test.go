package toolregistry_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/services/toolregistry"
)

// neighbour stands in for the services around the gate. Its one tool changes at will.
type neighbour struct {
	toolv1.UnimplementedToolProviderServiceServer
	authv1.UnimplementedAuthServiceServer
	tool  atomic.Pointer[toolv1.Tool]
	calls atomic.Int32
	// revision is the configuration that the last listing asked for.
	revision atomic.Uint64
}

func (n *neighbour) spec(name string) service.Spec {
	return service.Named(name, func(d service.Deps) servicetest.Idle {
		toolv1.RegisterToolProviderServiceServer(d.RPC, n)
		authv1.RegisterAuthServiceServer(d.RPC, n)
		return servicetest.Idle{Deps: d}
	})
}

func (n *neighbour) ListTools(_ context.Context, req *toolv1.ListToolsRequest) (*toolv1.ListToolsResponse, error) {
	n.revision.Store(req.GetConfigRevision())
	resp := &toolv1.ListToolsResponse{Version: "none"}
	if tool := n.tool.Load(); tool != nil {
		resp.Version, resp.Sets = tool.String(), []*toolv1.ToolSet{{Server: "s", Tools: []*toolv1.Tool{tool}}}
	}
	return resp, nil
}

func (n *neighbour) Call(_ *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer) error {
	return stream.Send(&toolv1.CallResponse{Event: &toolv1.CallResponse_Result{Result: toolresult.Text(fmt.Sprint("run ", n.calls.Add(1)))}})
}

func (*neighbour) Recheck(context.Context, *authv1.RecheckRequest) (*authv1.RecheckResponse, error) {
	return &authv1.RecheckResponse{}, nil
}

type rig struct {
	*servicetest.Stack
	t    *testing.T
	host neighbour
}

func newRig(t *testing.T, profile config.Profile) *rig {
	r, cfg := &rig{t: t}, config.Default()
	cfg.Agents[config.DefaultAgent].Security.Profile = profile
	r.Stack = servicetest.Start(t, home.Dir(t.TempDir()), cfg,
		r.host.spec(rpc.MCPHost), new(neighbour).spec(rpc.Runtime), new(neighbour).spec(rpc.Outbound), new(neighbour).spec(rpc.Auth),
		service.Named(rpc.Registry, toolregistry.New))
	r.offer("first", `{"type":"object"}`, false)
	return r
}

func (r *rig) gate(as string) registryv1.RegistryServiceClient {
	return registryv1.NewRegistryServiceClient(r.Deps[as].RPC.Conn(rpc.Registry))
}

// offer changes the tool, and returns how the registry lists it.
func (r *rig) offer(description, schema string, readOnly bool) *registryv1.CatalogTool {
	tool := &toolv1.Tool{Name: "t", Description: description, InputSchema: []byte(schema), Effect: toolv1.Effect_EFFECT_WRITE}
	if readOnly {
		tool.Effect, tool.ClaimsReadOnly, tool.Definition = toolv1.Effect_EFFECT_READ, true, []byte(`{"annotations":{"readOnlyHint":true}}`)
	}
	r.host.tool.Store(tool)
	resp, err := r.gate(rpc.Gateway).ListTools(r.t.Context(), &registryv1.ListToolsRequest{Caller: caller.Owner(), Agent: config.DefaultAgent, Fresh: true})
	r.must(err)
	return resp.GetTools()[0]
}

// call returns the result's text, the state that the call waits in, or the error.
func (r *rig) call(id string, again bool) string {
	stream, err := r.gate(rpc.Runtime).Call(r.t.Context(), &registryv1.CallRequest{
		Caller: caller.Owner(), Id: id, Again: again, Name: "mcp__s_t", Origin: &toolv1.Origin{Agent: config.DefaultAgent},
	})
	if err != nil {
		return err.Error()
	}
	switch resp, err := stream.Recv(); {
	case err != nil:
		return err.Error()
	case resp.GetWait() != nil:
		return resp.GetWait().GetState().String()
	default:
		text, _ := toolresult.Read(resp.GetResult())
		return text
	}
}

func (r *rig) approve(as, id string, remember *registryv1.Remember) error {
	_, err := registryv1.NewApprovalServiceClient(r.Deps[as].RPC.Conn(rpc.Registry)).Decide(r.t.Context(),
		&registryv1.DecideRequest{Caller: caller.Owner(), Id: id, Decision: registryv1.Decision_DECISION_APPROVE, Remember: remember})
	return err
}

func (r *rig) accept() {
	_, err := r.gate(rpc.Gateway).AcceptTool(r.t.Context(), &registryv1.AcceptToolRequest{Caller: caller.Owner(), Name: "mcp__s_t"})
	r.must(err)
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) expect(got, want string) {
	r.t.Helper()
	if !strings.Contains(got, want) {
		r.t.Errorf("got %q, want %q in it", got, want)
	}
}

func TestOneIDRunsOnceHoweverManyAsk(t *testing.T) {
	r := newRig(t, config.Trusted)
	var askers sync.WaitGroup
	for i := range 20 {
		askers.Go(func() { r.expect(r.call("id", i%2 == 0), "run 1") })
	}
	askers.Wait()
	if calls, audited := r.host.calls.Load(), len(r.Audited("tool.call")); calls != 1 || audited != 1 {
		t.Errorf("%d calls, %d audited", calls, audited)
	}
}

func TestACancelledIDNeverStarts(t *testing.T) {
	r := newRig(t, config.Trusted)
	_, err := r.gate(rpc.Runtime).CancelCall(t.Context(), &registryv1.CancelCallRequest{Id: "id", Reason: "of the test"})
	r.must(err)
	r.expect(r.call("id", false), "stopped because of the test")
}

func TestNoAuditRecordMeansNoCall(t *testing.T) {
	r := newRig(t, config.Trusted)
	js := r.Deps[rpc.Gateway].Bus.JS
	stream, err := js.Stream(t.Context(), bus.AuditStream)
	r.must(err)
	cfg := stream.CachedInfo().Config
	cfg.MaxMsgSize = 1
	_, err = js.UpdateStream(t.Context(), cfg)
	r.must(err)
	r.expect(r.call("id", false), "audit trail")

	cfg.MaxMsgSize = -1
	_, err = js.UpdateStream(t.Context(), cfg)
	r.must(err)
	r.expect(r.call("id", true), "run 1")
}

func TestOnlyTheGatewayDecides(t *testing.T) {
	r := newRig(t, config.Supervised)
	r.expect(r.call("id", false), "WAITING")
	for _, as := range []string{rpc.Runtime, rpc.MCPHost} {
		if err := r.approve(as, "id", nil); status.Code(err) != codes.PermissionDenied {
			t.Errorf("%s got %v", as, err)
		}
	}
	r.expect(r.call("id", true), "WAITING")
}

func TestAnApprovalIsBoundToTheDefinition(t *testing.T) {
	r := newRig(t, config.Supervised)
	r.expect(r.call("id", false), "WAITING")
	r.offer("second", `{"type":"object"}`, false)
	r.must(r.approve(rpc.Gateway, "id", nil))
	r.expect(r.call("id", true), "definition changed")
}

func TestANewReadOnlyClaimCountsOnceAccepted(t *testing.T) {
	r := newRig(t, config.Supervised)
	r.expect(r.offer("first", `{"type":"object"}`, true).GetChange(), `+    "readOnlyHint": true`)
	r.offer("first", `{"type":"object"}`, true)
	r.expect(r.call("a", false), "WAITING")
	r.accept()
	r.expect(r.call("b", false), "run 1")
	servicetest.Eventually(t, "the change is audited once", func() bool { return len(r.Audited("tool.changed")) == 1 })
}

func TestARuleOutlivesANewDescriptionButNotANewSchema(t *testing.T) {
	r := newRig(t, config.Supervised)
	r.offer("first", `{"type":"object","maximum":9007199254740993}`, false)
	r.accept()
	r.expect(r.call("a", false), "WAITING")
	r.must(r.approve(rpc.Gateway, "a", &registryv1.Remember{}))
	if change := r.offer("first", `{ "maximum": 9007199254740993, "type": "object" }`, false).GetChange(); change != "" {
		t.Errorf("another spelling is a change:\n%s", change)
	}
	r.offer("second", `{"type":"object","maximum":9007199254740993}`, false)
	r.expect(r.call("b", false), "run 1")
	r.offer("second", `{"type":"object","maximum":9007199254740992}`, false)
	r.expect(r.call("c", false), "WAITING")
	r.accept()
	r.expect(r.call("d", false), "run 2")
}

func TestToolsNeedNoOutboundServiceUntilAnAgentHasARemote(t *testing.T) {
	r, cfg := &rig{t: t}, config.Default()
	cfg.Agents[config.DefaultAgent].Security.Profile = config.Trusted
	r.Stack = servicetest.Start(t, home.Dir(t.TempDir()), cfg,
		r.host.spec(rpc.MCPHost), new(neighbour).spec(rpc.Runtime), new(neighbour).spec(rpc.Auth), service.Named(rpc.Registry, toolregistry.New))
	r.offer("first", `{"type":"object"}`, false)
	r.expect(r.call("a", false), "run 1")
}

// The neighbour announces nothing, as a provider whose event is still on its way.
func TestAChangedConfigurationIsInTheNextListing(t *testing.T) {
	r := newRig(t, config.Supervised)
	for _, name := range []string{"a", "b", "c"} {
		r.host.tool.Store(&toolv1.Tool{Name: name, InputSchema: []byte(`{"type":"object"}`)})
		r.Configure(config.Default())
		resp, err := r.gate(rpc.Runtime).ListTools(t.Context(), &registryv1.ListToolsRequest{Caller: caller.Owner(), Agent: config.DefaultAgent})
		r.must(err)
		r.expect(resp.GetTools()[0].GetName(), "mcp__s_"+name)
		if asked, want := r.host.revision.Load(), r.Deps[rpc.Registry].Config.Current().Revision; asked != want {
			t.Errorf("the provider was asked for revision %d, want %d", asked, want)
		}
	}
}

func TestALongReasonIsRefusedAndDecidesNothing(t *testing.T) {
	r := newRig(t, config.Supervised)
	r.expect(r.call("id", false), "WAITING")
	reject := func(size int) error {
		_, err := registryv1.NewApprovalServiceClient(r.Deps[rpc.Gateway].RPC.Conn(rpc.Registry)).Decide(t.Context(), &registryv1.DecideRequest{
			Caller: caller.Owner(), Id: "id", Decision: registryv1.Decision_DECISION_REJECT, Reason: strings.Repeat("x", size),
		})
		return err
	}
	if err := reject(4001); status.Code(err) != codes.InvalidArgument {
		t.Errorf("a reason of 4,001 bytes: %v", err)
	}
	r.must(reject(4000))
}
