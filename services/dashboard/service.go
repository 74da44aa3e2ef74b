// Package dashboard serves the web pages. It keeps nothing, and is a client of
// the same contracts as the command line.
package dashboard

import (
	"context"

	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/dashboard/agents"
	"github.com/parley-agents/parley/services/dashboard/approvals"
	"github.com/parley-agents/parley/services/dashboard/chat"
	"github.com/parley-agents/parley/services/dashboard/consent"
	"github.com/parley-agents/parley/services/dashboard/exchanges"
	"github.com/parley-agents/parley/services/dashboard/magic"
	"github.com/parley-agents/parley/services/dashboard/overview"
	"github.com/parley-agents/parley/services/dashboard/servers"
	"github.com/parley-agents/parley/services/dashboard/settings"
	"github.com/parley-agents/parley/services/dashboard/signin"
	"github.com/parley-agents/parley/services/dashboard/tokens"
	"github.com/parley-agents/parley/services/dashboard/trail"
	"github.com/parley-agents/parley/services/dashboard/web"
)

// Service is the dashboard.
type Service struct {
	deps   service.Deps
	routes *web.Routes
}

// New returns the service.
func New(deps service.Deps) *Service {
	routes := web.New(deps)
	overview.Mount(routes, deps)
	chat.Mount(routes, deps)
	approvals.Mount(routes, deps)
	agents.Mount(routes, deps)
	tokens.Mount(routes, deps)
	exchanges.Mount(routes, deps)
	servers.Mount(routes, deps)
	trail.Mount(routes, deps)
	settings.Mount(routes, deps)
	signin.Mount(routes, deps)
	magic.Mount(routes, deps)
	consent.Mount(routes, deps)
	webrelay.Register(deps.RPC, routes)
	return &Service{deps: deps, routes: routes}
}

// Run implements service.Service.
func (s *Service) Run(ctx context.Context) error {
	s.deps.RPC.Ready()
	<-ctx.Done()
	s.routes.EndStreams()
	return nil
}
