// Package mcphost starts, confines and supervises MCP servers, connects to
// remote ones, and offers their tools and the workspace tools to the gate.
//
// No server waits for another. A call is handed to a server at most once, and
// whatever a server says is masked before it leaves this package. Among
// replicas each server is leased to one, and the others hand it their errands.
package mcphost

import (
	"context"
	"time"

	"github.com/parley-agents/parley/pkg/bus"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	retentionv1 "github.com/parley-agents/parley/pkg/gen/parley/retention/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	workspacev1 "github.com/parley-agents/parley/pkg/gen/parley/workspace/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/mcphost/lease"
)

// Service is mcp-host.
type Service struct {
	deps       service.Deps
	fleet      *fleet
	workspaces *workspaces
	// replica is nil in a single process.
	replica rpc.Replica
}

// New registers the service's contracts.
func New(deps service.Deps) *Service {
	f, w := newFleet(deps), newWorkspaces(deps)
	workspacev1.RegisterWorkspaceServiceServer(deps.RPC, w)
	toolv1.RegisterToolProviderServiceServer(deps.RPC, &provider{fleet: f, workspaces: w, mask: deps.Secrets.Mask})
	mcphostv1.RegisterHostServiceServer(deps.RPC, &admin{fleet: f, audit: deps.Audit, mask: deps.Secrets.Mask})
	retentionv1.RegisterRemainsServiceServer(deps.RPC, &remains{workspaces: w})
	replica, split := deps.RPC.(rpc.Replica)
	if split {
		f.leases = lease.New(deps, replica)
		replica.DrainFor(drainGrace + time.Second)
		mcphostv1.RegisterPeerServiceServer(deps.RPC, &peers{fleet: f})
	}
	return &Service{deps: deps, fleet: f, workspaces: w, replica: replica}
}

// Run keeps the configured servers running until ctx ends, and then stops them.
func (s *Service) Run(ctx context.Context) error {
	defer s.workspaces.box.Close()
	if err := s.fleet.catalogs.table.Ensure(ctx); err != nil {
		return err
	}
	err := bus.Listen(ctx, s.deps.Bus, bus.VaultChanged, func(e *vaultv1.Changed) {
		s.deps.Secrets.Forget(e.GetName())
		s.fleet.secretChanged(e.GetName())
	})
	if err != nil {
		return err
	}
	if s.replica != nil {
		return s.runAmongOthers(ctx)
	}
	s.deps.RPC.Ready()
	s.fleet.follow(ctx)
	s.fleet.close()
	return nil
}

// runAmongOthers keeps its leases past the end of ctx, for as long as calls are in flight.
func (s *Service) runAmongOthers(ctx context.Context) error {
	f := s.fleet
	if err := f.leases.Ensure(ctx); err != nil {
		return err
	}
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	leasing := make(chan error, 1)
	go func() {
		leasing <- f.leases.Run(f.overdue)
		fail()
	}()
	s.deps.RPC.Ready()
	f.follow(ctx)
	if f.leases.Leave() {
		select {
		case <-s.replica.Drained():
		case <-time.After(drainGrace - shutdownGrace):
		}
	}
	f.close()
	f.giveUp()
	defer f.leases.Retire()
	return <-leasing
}
