// Package dashboard serves the web pages. It keeps nothing, and is a client of
// the same contracts as the command line.
package dashboard

import (
	"context"
	"net/http"

	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/webrelay"
)

// Service is the dashboard.
type Service struct{ deps service.Deps }

// New returns the service.
func New(deps service.Deps) *Service {
	webrelay.Register(deps.RPC, http.NewServeMux())
	return &Service{deps: deps}
}

// Run implements service.Service.
func (s *Service) Run(ctx context.Context) error {
	s.deps.RPC.Ready()
	<-ctx.Done()
	return nil
}
