// Package oauth is the deployment's OAuth 2.1 authorization server.
//
// Only an administrator lets a client in. Each sign-in is a principal of its
// own, and all of its secrets share one row, so any replica spends a code or
// rotates a token with a single compare-and-swap. What strangers can make it
// store is bounded by a fixed number of slots.
package oauth

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/egress"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

// Server is the authorization server.
type Server struct {
	authv1.UnimplementedOAuthServiceServer
	deps      service.Deps
	now       func() time.Time
	tokens    *tokenstore.Table
	clients   *clients
	documents *documents
	consents  *consents
	// What each address may make the server store or fetch.
	registrations, requests *limiter
}

// New registers the server's contract and its handlers. It does no I/O.
func New(deps service.Deps, tokens *tokenstore.Table, network egress.Network, now func() time.Time) *Server {
	s := &Server{
		deps: deps, now: now, tokens: tokens,
		clients: newClients(deps, now), documents: newDocuments(deps, network, now), consents: newConsents(deps.Bus, now),
		registrations: newLimiter(registrationBurst, now), requests: newLimiter(requestBurst, now),
	}
	authv1.RegisterOAuthServiceServer(deps.RPC, s)
	webrelay.Register(deps.RPC, s.handler())
	return s
}

func (s *Server) handler() http.Handler {
	routes := http.NewServeMux()
	routes.Handle(oauthwire.MetadataPath, api(s, http.MethodGet, http.StatusOK, s.metadata))
	routes.Handle(oauthwire.RegisterPath, api(s, http.MethodPost, http.StatusCreated, s.register))
	routes.Handle(oauthwire.TokenPath, api(s, http.MethodPost, http.StatusOK, s.token))
	routes.Handle(oauthwire.RevokePath, api(s, http.MethodPost, http.StatusOK, s.revoke))
	routes.Handle("GET "+oauthwire.AuthorizePath, s.step(s.authorize))
	routes.Handle("GET "+oauthwire.ResumePath, s.step(s.resume))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !oauthwire.Served(s.deps.Config.Current()) {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Pragma", "no-cache")
		routes.ServeHTTP(w, r)
	})
}

func (s *Server) settings() config.OAuthServer {
	return s.deps.Config.Current().Deployment.ExternalAccess.OAuth
}

// Ensure creates the server's tables. Close releases what it opened.
func (s *Server) Ensure(ctx context.Context) error {
	if err := s.consents.table.Ensure(ctx); err != nil {
		return err
	}
	return s.clients.table.Ensure(ctx)
}

// Close releases the index of clients, and idle connections.
func (s *Server) Close() {
	s.clients.table.Close()
	s.documents.guard.Close()
}

// Run drops what has expired, until ctx ends.
func (s *Server) Run(ctx context.Context) {
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() { s.clients.table.Run(ctx) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(sweepEvery):
		}
		if err := s.Sweep(ctx); err != nil && ctx.Err() == nil {
			s.deps.Log.Warn("expired sign-ins and clients were not dropped", "error", err)
		}
	}
}
