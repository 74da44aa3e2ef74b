// Package audit owns the audit stream: it signs it, verifies it, expires its
// old records, and answers questions about it. The other services write to the
// stream themselves, and go on while this one is away.
package audit

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/pause"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/audit/search"
)

const indexEvery = 2 * time.Second

var errStopping = status.Error(codes.Unavailable, "the audit service is stopping")

// Service is the audit service.
type Service struct {
	auditv1.UnimplementedAuditServiceServer
	deps   service.Deps
	signer *signer
	finder *search.Finder
	// running is Run's context, set before any call is let in.
	running context.Context
}

// New returns the service.
func New(deps service.Deps) *Service {
	s := &Service{
		deps: deps,
		signer: &signer{
			deps:    deps,
			key:     &signingKey{vault: vaultv1.NewVaultServiceClient(deps.RPC.Conn(rpc.Vault))},
			anchors: anchors{table: bus.NewTable[auditv1.Head](deps.Bus, "audit"), path: deps.Home.Data("audit", "head.json")},
		},
		finder: search.NewFinder(deps.Home.Data("index", "audit"), deps.Bus),
	}
	auditv1.RegisterAuditServiceServer(deps.RPC, s)
	return s
}

// Run implements service.Service.
func (s *Service) Run(ctx context.Context) error {
	stream := jetstream.StreamConfig{Name: bus.AuditStream, Subjects: []string{bus.AuditSubject(">")}, DenyDelete: true, DenyPurge: true}
	if err := s.deps.Bus.EnsureStream(ctx, stream); err != nil {
		return err
	}
	if err := s.signer.anchors.table.Ensure(ctx); err != nil {
		return err
	}
	consumers, err := s.serveReader(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = consumers.Unsubscribe() }()
	s.running = ctx
	s.deps.RPC.Ready()
	var work sync.WaitGroup
	work.Go(func() { s.signer.run(ctx) })
	work.Go(func() { s.keepIndexed(ctx) })
	work.Go(func() { s.retain(ctx) })
	work.Wait()
	s.finder.Close()
	return nil
}

// keepIndexed leaves a question little to catch up on.
func (s *Service) keepIndexed(ctx context.Context) {
	for changes := watch(ctx, s.deps.Bus, time.Hour); changes.next(); {
		_ = pause.For(ctx, indexEvery)
		_ = s.deps.Bus.Persist(ctx, "index the audit trail", func() error { return s.finder.CatchUp(ctx) })
	}
}
