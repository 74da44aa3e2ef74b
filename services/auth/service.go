// Package auth turns credentials into callers.
//
// It stores only hashes, and reads each from the stream's leader, so a token
// that was revoked is refused by every replica at once. When the store does not
// answer, it says so, and never that the token is bad.
package auth

import (
	"context"
	"sync"
	"time"

	"github.com/parley-agents/parley/pkg/egress"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/auth/idp"
	"github.com/parley-agents/parley/services/auth/links"
	"github.com/parley-agents/parley/services/auth/oauth"
	"github.com/parley-agents/parley/services/auth/people"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

// Service is the auth service.
type Service struct {
	authv1.UnimplementedAuthServiceServer
	deps   service.Deps
	tokens *tokenstore.Table
	uses   *uses
	people *people.Service
	links  *links.Service
	oauth  *oauth.Server
	idp    *idp.Provider
}

// New returns the service.
func New(deps service.Deps) *Service { return build(deps, egress.Network{}, time.Now) }

func build(deps service.Deps, network egress.Network, now func() time.Time) *Service {
	tokens := tokenstore.New(deps)
	s := &Service{deps: deps, tokens: tokens, uses: newUses(tokens, deps.Log)}
	s.people, s.links = people.New(deps), links.New(deps, s)
	s.oauth, s.idp = oauth.New(deps, tokens, network, now), idp.New(deps, now)
	authv1.RegisterAuthServiceServer(deps.RPC, s)
	return s
}

// Run implements service.Service.
func (s *Service) Run(ctx context.Context) error {
	defer s.tokens.Close()
	defer s.oauth.Close()
	for _, ensure := range []func(context.Context) error{s.tokens.Ensure, s.oauth.Ensure, s.people.Ensure, s.links.Ensure, s.ensureOwner} {
		if err := ensure(ctx); err != nil {
			return err
		}
	}
	s.deps.RPC.Ready()
	var work sync.WaitGroup
	for _, run := range []func(context.Context){s.uses.run, s.tokens.Run, s.oauth.Run} {
		work.Go(func() { run(ctx) })
	}
	work.Wait()
	return nil
}
