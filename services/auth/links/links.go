// Package links makes magic links: pages through which a secret passes, so that
// it never passes through a chat.
package links

import (
	"context"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/service"
)

// Mint makes a token.
type Mint func(context.Context, *authv1.MintTokenRequest) (*authv1.MintTokenResponse, error)

// Service implements LinkService.
type Service struct {
	deps service.Deps
	mint Mint
}

// New returns the service.
func New(deps service.Deps, mint Mint) *Service { return &Service{deps: deps, mint: mint} }

// Ensure creates the table.
func (s *Service) Ensure(context.Context) error { return nil }
