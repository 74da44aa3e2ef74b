package mcphost_test

import (
	"context"
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/identity"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/mcphost"
)

// TestAcrossAHop asks a replica that holds no server, and knows no secret, what
// the other tests ask a single process.
func TestAcrossAHop(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*testing.T){
		"results":   TestResultsPassWhole,
		"death":     TestDeathMidCallFailsEveryCallAndRepeatsNone,
		"progress":  TestProgressCancellationAndTimeLimit,
		"questions": TestQuestions,
		"library":   TestResourcesAndPrompts,
		"sign-in":   TestSignIn,
		"secrets":   TestSecretsAreResolvedMaskedAndFollowed,
		"versions":  TestEffectsAndVersions,
		"edits":     TestAnEditTouchesOnlyWhatChangedAndCallsFinish,
		"restart":   TestReloadAndRestart,
		"doctor":    TestDoctor,
		"faults":    TestAFaultyEntryShowsAsFailed,
	} {
		t.Run(name, test)
	}
}

// pair is two replicas that reach each other by real gRPC. The rig reaches the front one.
type pair struct {
	front, holder *mcphost.Service
	nodes         []*replica
}

// replica reaches the rig's other services, and if it is the front one is reached by them, in process.
type replica struct {
	*rpc.Remote
	local rpc.Node
	front bool
}

func (n *replica) Conn(service string) grpc.ClientConnInterface { return n.local.Conn(service) }

func (n *replica) RegisterService(desc *grpc.ServiceDesc, server any) {
	if n.Remote.RegisterService(desc, server); n.front {
		n.local.RegisterService(desc, server)
	}
}

func (n *replica) Ready() {
	if n.Remote.Ready(); n.front {
		n.local.Ready()
	}
}

func newPair(r *rig, deps service.Deps) *pair {
	dir, p := r.TempDir()+"/credentials", &pair{}
	must(identity.Init(dir, deps.Services, nil))
	build := func(deps service.Deps, front bool) *mcphost.Service {
		node := &replica{rpc.NewRemote(rpc.MCPHost, "127.0.0.1:0", must(identity.Load(dir, rpc.MCPHost)).TLS(), deps.Bus, deps.Log), deps.RPC, front}
		node.Observe(deps.Telemetry)
		deps.RPC, p.nodes = node, append(p.nodes, node)
		return mcphost.New(deps)
	}
	p.holder = build(deps, false)
	deps.Secrets = secret.NewResolver(vaultv1.NewVaultServiceClient(deps.RPC.Conn(rpc.Vault)), &secret.Mask{})
	p.front = build(deps, true)
	p.front.TakeNoServers()
	return p
}

func (p *pair) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, run := range []func(context.Context) error{p.front.Run, p.holder.Run, p.nodes[0].Serve, p.nodes[1].Serve} {
		group.Go(func() error { return run(ctx) })
	}
	return group.Wait()
}
