// Package a2aoutbound hands an agent's work to agents hosted elsewhere.
//
// Every request passes the egress guard. A message is sent at most once, after
// its audit record is on disk, and never with a secret in it. Whatever a remote
// says is masked and framed before a model sees it.
package a2aoutbound

import (
	"context"
	"slices"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/egress"
	remotev1 "github.com/parley-agents/parley/pkg/gen/parley/remote/v1"
	retentionv1 "github.com/parley-agents/parley/pkg/gen/parley/retention/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

// Service is a2a-outbound.
type Service struct {
	deps  service.Deps
	guard *egress.Guard
}

// New registers the service's contracts.
func New(deps service.Deps) *Service { return newOn(egress.Network{}, deps) }

func newOn(network egress.Network, deps service.Deps) *Service {
	guard := egress.New(network)
	remotes, memory := newRemotes(guard, deps.Secrets), newMemory(deps.Bus)
	retentionv1.RegisterRemainsServiceServer(deps.RPC, &remains{memory: memory})
	toolv1.RegisterToolProviderServiceServer(deps.RPC, &provider{
		deps: deps, remotes: remotes, memory: memory, vault: vaultv1.NewVaultServiceClient(deps.RPC.Conn(rpc.Vault)),
	})
	remotev1.RegisterRemoteServiceServer(deps.RPC, &checker{deps: deps, remotes: remotes})
	return &Service{deps: deps, guard: guard}
}

// Run tells the registry whenever other agents have the tools, until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	defer s.guard.Close()
	s.deps.RPC.Ready()
	var announced []string
	for ctx.Err() == nil {
		cfg, replaced := s.deps.Config.Watch()
		if agents := cfg.RemoteUsers(); !slices.Equal(agents, announced) {
			announced = agents
			s.deps.Bus.Announce(bus.ToolsChanged, &toolv1.Changed{Provider: rpc.Outbound})
		}
		select {
		case <-ctx.Done():
		case <-replaced:
		}
	}
	return nil
}
