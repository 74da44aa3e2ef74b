// Package inboundgateway is Parley's only listener. It turns a credential into
// a caller, once, and hands the request to the service that answers it. It
// keeps nothing, so any replica serves any request.
package inboundgateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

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
	server *http.Server
}

// New builds the gateway.
func New(deps service.Deps) *Service {
	site, tokens := &door.Site{Config: deps.Config}, door.NewTokens(deps)
	system := &system{deps: deps, site: site, started: time.Now()}
	control, porch := newControl(deps.RPC, tokens, system), door.NewPorch(deps, site, tokens)

	routes := http.NewServeMux()
	mcp := mcpdoor.Mount(routes, deps, porch)
	a2adoor.Mount(routes, deps, porch)
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", system.serveReady)
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "Parley is running.") })

	paced := door.Paced(routes)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
				control.ServeHTTP(w, r)
			} else {
				paced.ServeHTTP(w, r)
			}
		}),
		Protocols: new(http.Protocols), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: deps.Log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	return &Service{deps: deps, site: site, system: system, mcp: mcp, server: server}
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
		s.system.listenProblem.Store(&problem)
	}
}

func (s *Service) serve(ctx context.Context, open *listeners, work *sync.WaitGroup) {
	s.site.Bind(open.url)
	s.deps.RPC.Ready()
	for _, listener := range open.all {
		work.Go(func() {
			if err := s.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
				s.deps.Log.Error("stopped listening", "address", listener.Addr(), "error", err)
			}
		})
	}
	work.Go(func() {
		if s.deps.Bus.Persist(ctx, "reach every service", func() error { return s.system.ready(ctx) }) == nil {
			s.deps.Log.Info("ready", "url", open.url)
			s.deps.Listening(open.controlURL)
		}
	})
}

func (s *Service) drain() {
	ctx, cancel := context.WithTimeout(context.Background(), drainFor)
	defer cancel()
	if err := s.server.Shutdown(ctx); err != nil {
		s.deps.Log.Info("closing open calls; their turns go on", "reason", rpc.Message(err))
		_ = s.server.Close()
	}
}
