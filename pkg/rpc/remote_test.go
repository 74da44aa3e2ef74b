package rpc_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/bus/embedded"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/identity"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service/servicetest"
)

// network makes nodes that find each other over one NATS server.
type network struct {
	t           *testing.T
	bus         *bus.Conn
	credentials string
}

func (n *network) check(err error) {
	if n.t.Helper(); err != nil {
		n.t.Fatal(err)
	}
}

func newNetwork(t *testing.T) *network {
	n := &network{t: t, credentials: t.TempDir() + "/credentials"}
	_, err := identity.Init(n.credentials, []string{
		rpc.Auth, rpc.Gateway, rpc.Audit, rpc.Config, rpc.Registry, rpc.Runtime, rpc.MCPHost, rpc.Outbound, rpc.Vault, rpc.Dashboard,
	}, nil)
	n.check(err)
	server, err := embedded.Start(t.TempDir(), hclog.NewNullLogger())
	n.check(err)
	t.Cleanup(server.Stop)
	n.bus, err = server.Connect(rpc.Gateway, hclog.NewNullLogger())
	n.check(err)
	t.Cleanup(n.bus.Close)
	return n
}

func (n *network) node(service string) *rpc.Remote {
	id, err := identity.Load(n.credentials, service)
	n.check(err)
	node := rpc.NewRemote(service, "127.0.0.1:0", id.TLS(), n.bus, hclog.NewNullLogger())
	n.t.Cleanup(node.Close)
	return node
}

// named is a replica that answers with its name. It holds the token "slow" until it is released.
type named struct {
	authv1.UnimplementedAuthServiceServer
	*rpc.Remote
	name             string
	arrived, release chan struct{}
	drain            context.CancelFunc
}

func (r *named) Verify(_ context.Context, req *authv1.VerifyRequest) (*authv1.VerifyResponse, error) {
	if req.GetToken() == "slow" {
		close(r.arrived)
		<-r.release
	}
	return &authv1.VerifyResponse{Caller: &callerv1.Caller{Label: r.name}}, nil
}

func (n *network) replica(name string) *named {
	ctx, drain := context.WithCancel(n.t.Context())
	r := &named{Remote: n.node(rpc.Auth), name: name, arrived: make(chan struct{}), release: make(chan struct{}), drain: drain}
	authv1.RegisterAuthServiceServer(r.Remote, r)
	r.DrainFor(time.Hour)
	r.Ready()
	go func() { _ = r.Remote.Serve(ctx) }()
	n.t.Cleanup(func() { <-r.Drained() })
	return r
}

func TestReplicasShareCallsAndLeaveWithoutLosingOne(t *testing.T) {
	n := newNetwork(t)
	client := authv1.NewAuthServiceClient(n.node(rpc.Gateway).Conn(rpc.Auth))
	ask := func(token string) (string, error) {
		resp, err := client.Verify(t.Context(), &authv1.VerifyRequest{Token: token})
		return resp.GetCaller().GetLabel(), err
	}
	// sees fails on any call that fails.
	sees := func(want ...string) {
		t.Helper()
		servicetest.Eventually(t, "the calls go to each in turn", func() bool {
			answered := map[string]int{}
			for range 4 * len(want) {
				name, err := ask("")
				n.check(err)
				answered[name]++
			}
			return !slices.ContainsFunc(want, func(name string) bool { return answered[name] != 4 })
		})
	}

	first, slow := n.replica("first"), make(chan error, 1)
	go func() { _, err := ask("slow"); slow <- err }()
	<-first.arrived
	second, _ := n.replica("second"), n.replica("third")
	sees("first", "second", "third")

	first.drain()
	sees("second", "third")
	close(first.release)
	n.check(<-slow)

	// It dies, and goes on saying that it is there.
	second.Stop()
	servicetest.Eventually(t, "the dead one is dropped", func() bool {
		for range 4 {
			if _, err := ask(""); err != nil {
				return false
			}
		}
		return true
	})
	sees("third")
}
