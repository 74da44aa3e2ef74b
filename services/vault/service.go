// Package vault keeps secrets encrypted, and is the only holder of the master key.
//
// No value leaves it before the audit trail has the read on disk, and a secret
// goes only to a service whose configuration refers to it.
package vault

import (
	"context"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/service"
)

const rememberedMisses = 1024

// Service is the vault.
type Service struct {
	vaultv1.UnimplementedVaultServiceServer
	deps  service.Deps
	store *store
	// missed holds the reads that found nothing and are already in the audit trail.
	missed *lru.Cache[miss, struct{}]
	opened atomic.Pointer[opened]
}

type miss struct{ service, name string }

// New returns the service.
func New(deps service.Deps) *Service {
	missed, _ := lru.New[miss, struct{}](rememberedMisses) // fails only for a size below 1
	s := &Service{deps: deps, store: newStore(deps.Bus), missed: missed}
	vaultv1.RegisterVaultServiceServer(deps.RPC, s)
	return s
}

// Run implements service.Service.
func (s *Service) Run(ctx context.Context) error {
	if err := s.store.secrets.Ensure(ctx); err != nil {
		return err
	}
	if err := s.store.unlock(ctx, s.deps.Home); err != nil {
		return err
	}
	s.deps.RPC.Ready()
	<-ctx.Done()
	return nil
}
