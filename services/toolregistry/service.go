// Package toolregistry is the catalog of tools and the one gate that every call
// passes: reach, policy, approval, audit.
//
// No call is made without its audit record on disk. A call from a turn that is
// not a read has one record, moved by compare-and-swap, and is handed to its
// provider at most once unless a person says to retry it.
package toolregistry

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/parley-agents/parley/pkg/backup"
	"github.com/parley-agents/parley/pkg/bus"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	retentionv1 "github.com/parley-agents/parley/pkg/gen/parley/retention/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

// Service is the tool registry.
type Service struct {
	deps  service.Deps
	gate  *gate
	inbox *inbox
}

// providers holds a connection to each service that offers tools.
type providers map[string]grpc.ClientConnInterface

func (p providers) client(name string) toolv1.ToolProviderServiceClient {
	return toolv1.NewToolProviderServiceClient(p[name])
}

// New builds the registry.
func New(deps service.Deps) *Service {
	clients := providers{}
	for _, name := range []string{rpc.MCPHost, rpc.Runtime, rpc.Outbound, rpc.Auth, rpc.Config} {
		clients[name] = deps.RPC.Conn(name)
	}
	gate := newGate(deps, clients)
	inbox := &inbox{gate: gate, deps: deps}
	registryv1.RegisterRegistryServiceServer(deps.RPC, gate)
	registryv1.RegisterApprovalServiceServer(deps.RPC, inbox)
	retentionv1.RegisterRemainsServiceServer(deps.RPC, &remains{gate: gate})
	return &Service{deps: deps, gate: gate, inbox: inbox}
}

// Run serves until ctx ends, then gives the calls in flight a moment to finish.
func (s *Service) Run(ctx context.Context) (err error) {
	g, hook := s.gate, newWebhook(s.deps)
	signIns, err := hook.hearSignIns(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(g.records.table.Ensure(ctx), g.rules.table.Ensure(ctx), g.catalogs.pins.table.Ensure(ctx), g.claims.Ensure(ctx), g.tickets.Ensure(ctx)); err != nil {
		return err
	}
	if g.restored, err = backup.RestoredThrough(ctx, g.bus, bus.TableStream(bus.CallsTable)); err != nil {
		return err
	}
	if err := s.inbox.open(); err != nil {
		return err
	}
	defer s.inbox.index.Close()
	stopFlights, err := g.flights.start(ctx)
	if err != nil {
		return err
	}
	defer stopFlights()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return g.catalogs.keepCurrent(ctx, s.deps.Bus) })
	group.Go(func() error { s.inbox.sweepUntilDone(ctx); return nil })
	group.Go(func() error { hook.run(ctx); return nil })
	group.Go(func() error { hook.tellOfSignIns(ctx, signIns); return nil })
	s.deps.RPC.Ready()
	return group.Wait()
}
