// Package auth turns credentials into callers.
//
// It stores only hashes, and reads each from the stream's leader, so a token
// that was revoked is refused by every replica at once. When the store does not
// answer, it says so, and never that the token is bad.
package auth

import (
	"context"

	"github.com/parley-agents/parley/pkg/bus"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/auth/links"
	"github.com/parley-agents/parley/services/auth/people"
)

// Service is the auth service.
type Service struct {
	authv1.UnimplementedAuthServiceServer
	deps   service.Deps
	tokens *tokenTable
	uses   *uses
	people *people.Service
	links  *links.Service
}

type tokenTable = bus.Table[authv1.StoredToken, *authv1.StoredToken]

// New returns the service.
func New(deps service.Deps) *Service {
	tokens := bus.NewTable[authv1.StoredToken](deps.Bus, "tokens")
	s := &Service{deps: deps, tokens: tokens, uses: newUses(tokens, deps.Log)}
	s.people, s.links = people.New(deps), links.New(deps, s.MintToken)
	authv1.RegisterAuthServiceServer(deps.RPC, s)
	return s
}

// Run implements service.Service.
func (s *Service) Run(ctx context.Context) error {
	for _, ensure := range []func(context.Context) error{s.tokens.Ensure, s.people.Ensure, s.links.Ensure, s.ensureOwner} {
		if err := ensure(ctx); err != nil {
			return err
		}
	}
	s.deps.RPC.Ready()
	s.uses.run(ctx)
	return nil
}
