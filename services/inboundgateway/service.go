// Package inboundgateway is Parley's only listener. It turns a credential into
// a caller, once, and hands the request to the service that answers it. It
// keeps nothing, so any replica serves any request.
package inboundgateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/inboundgateway/a2adoor"
	"github.com/parley-agents/parley/services/inboundgateway/door"
	"github.com/parley-agents/parley/services/inboundgateway/mcpdoor"
)

const drainFor = 2 * time.Second

// Service is the gateway.
type Service struct {
	deps   service.Deps
	site   *door.Site
	system *system
	mcp    *mcpdoor.Door
	pages  *pages
	// private serves dashboard.listen.
	server, private *http.Server
}

// New builds the gateway.
func New(deps service.Deps) *Service {
	site, tokens := &door.Site{Config: deps.Config}, door.NewTokens(deps)
	pages := newPages(deps, site)
	system := &system{deps: deps, site: site, pages: pages, started: time.Now()}
	control, porch := newControl(deps.RPC, tokens, system), door.NewPorch(deps, site, tokens)

	routes := http.NewServeMux()
	mcp := mcpdoor.Mount(routes, deps, porch)
	a2adoor.Mount(routes, deps, porch)
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", system.serveReady)
	pages.mount(routes)
	systemv1.RegisterSystemServiceServer(deps.RPC, system)

	paced := door.Paced(deps.Telemetry.Handler(routes, func(r *http.Request) string {
		if _, pattern := routes.Handler(r); pattern != "GET /healthz" && pattern != "GET /readyz" {
			return pattern
		}
		return ""
	}))
	private := deps.Telemetry.Handler(pages, func(*http.Request) string { return "/" })
	commands := deps.Telemetry.Handler(control, func(*http.Request) string { return "cli" })
	server := newServer(deps, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
			commands.ServeHTTP(w, r)
		} else {
			paced.ServeHTTP(w, r)
		}
	}))
	return &Service{deps: deps, site: site, system: system, mcp: mcp, pages: pages, server: server, private: newServer(deps, door.Paced(private))}
}

func newServer(deps service.Deps, handler http.Handler) *http.Server {
	server := &http.Server{
		Handler: handler, Protocols: new(http.Protocols),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: deps.Log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	return server
}

// Run listens where the configuration says, and moves when that changes.
func (s *Service) Run(ctx context.Context) error {
	if err := s.mcp.Listen(ctx); err != nil {
		return err
	}
	var work sync.WaitGroup
	defer work.Wait()
	defer s.drain()
	cfg, replaced := s.deps.Config.Watch()
	bound := bindingOf(cfg)
	open, err := listen(ctx, s.deps, bound)
	if err != nil {
		return err
	}
	if err := s.pages.bind(ctx, cfg.Deployment.Dashboard.Listen, s.private, &work); err != nil {
		open.close()
		return err
	}
	s.serve(ctx, open, &work)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-replaced:
		}
		cfg, replaced = s.deps.Config.Watch()
		var problem error
		switch want := bindingOf(cfg); {
		case want == bound:
		case want.address == bound.address:
			problem = errors.New("a change to `tls` takes a restart: `parley down`, then `parley up`")
		default:
			var next *listeners
			if next, problem = listen(ctx, s.deps, want); problem == nil {
				open.close()
				open, bound = next, want
				s.serve(ctx, open, &work)
			}
		}
		problem = errors.Join(problem, s.pages.bind(ctx, cfg.Deployment.Dashboard.Listen, s.private, &work))
		s.system.listenProblem.Store(&problem)
	}
}

func (s *Service) serve(ctx context.Context, open *listeners, work *sync.WaitGroup) {
	s.site.Bind(open.url)
	s.deps.RPC.Ready()
	for _, listener := range open.all {
		work.Go(func() { accept(s.server, listener, s.deps) })
	}
	work.Go(func() {
		if s.deps.Bus.Persist(ctx, "reach every service", func() error { return s.system.ready(ctx) }) == nil {
			s.deps.Log.Info("ready", "url", open.url)
			s.deps.Listening(open.controlURL)
		}
	})
}

func (s *Service) drain() {
	s.pages.drain()
	ctx, cancel := context.WithTimeout(context.Background(), drainFor)
	defer cancel()
	for _, server := range []*http.Server{s.server, s.private} {
		if err := server.Shutdown(ctx); err != nil {
			s.deps.Log.Info("closing open calls; their turns go on", "reason", rpc.Message(err))
			_ = server.Close()
		}
	}
}
