// Package mcphost starts, confines and supervises MCP servers, connects to
// remote ones, and offers their tools and the workspace tools to the gate.
//
// No server waits for another. A call is handed to a server at most once, and
// whatever a server says is masked before it leaves this package.
package mcphost

import (
	"context"

	"github.com/parley-agents/parley/pkg/bus"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	workspacev1 "github.com/parley-agents/parley/pkg/gen/parley/workspace/v1"
	"github.com/parley-agents/parley/pkg/service"
)

// Service is mcp-host.
type Service struct {
	deps       service.Deps
	fleet      *fleet
	workspaces *workspaces
}

// New registers the service's contracts.
func New(deps service.Deps) *Service {
	f, w := newFleet(deps), newWorkspaces(deps)
	workspacev1.RegisterWorkspaceServiceServer(deps.RPC, w)
	toolv1.RegisterToolProviderServiceServer(deps.RPC, &provider{fleet: f, workspaces: w, mask: deps.Secrets.Mask})
	mcphostv1.RegisterHostServiceServer(deps.RPC, &admin{fleet: f, audit: deps.Audit, mask: deps.Secrets.Mask})
	return &Service{deps: deps, fleet: f, workspaces: w}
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
	s.deps.RPC.Ready()
	s.fleet.run(ctx)
	return nil
}
