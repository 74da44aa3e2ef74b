// Package inboundgateway is Parley's only listener. It turns a credential into
// a caller, once, and hands the request to the service that answers it. It
// keeps nothing, so any replica serves any request.
package inboundgateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

const drainFor = 2 * time.Second

// Service is the gateway.
type Service struct {
	deps   service.Deps
	site   *site
	system *system
	server *http.Server
}

// New builds the gateway.
func New(deps service.Deps) *Service {
	site := &site{config: deps.Config}
	tokens := newTokens(deps)
	system := &system{deps: deps, site: site, started: time.Now()}
	control := newControl(deps.RPC, tokens, system)
	door := site.guard(newMCPDoor(deps, tokens))

	routes := http.NewServeMux()
	for _, path := range []string{"/api/mcp", "/api/mcp/{$}", "/mcp", "/mcp/{$}"} {
		routes.Handle(path, door)
	}
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", system.serveReady)
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "Parley is running.") })

	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
				control.ServeHTTP(w, r)
			} else {
				routes.ServeHTTP(w, r)
			}
		}),
		Protocols: new(http.Protocols), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: deps.Log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	return &Service{deps: deps, site: site, system: system, server: server}
}

// Run listens where the configuration says, and moves when that changes.
func (s *Service) Run(ctx context.Context) error {
	var work sync.WaitGroup
	defer work.Wait()
	defer s.drain()
	var listener net.Listener
	for bound := ""; ctx.Err() == nil; {
		cfg, replaced := s.deps.Config.Watch()
		if want := cmp.Or(os.Getenv("PARLEY_LISTEN"), cfg.Deployment.Listen); want != bound {
			next, err := s.listen(ctx, want, &work)
			switch {
			case err == nil:
				if listener != nil {
					_ = listener.Close()
				}
				listener, bound = next, want
			case listener == nil:
				return err
			}
			s.system.listenProblem.Store(&err)
		} else {
			s.system.listenProblem.Store(nil)
		}
		select {
		case <-ctx.Done():
		case <-replaced:
		}
	}
	return nil
}

func (s *Service) listen(ctx context.Context, address string, work *sync.WaitGroup) (net.Listener, error) {
	address, err := s.deps.Secrets.Expand(ctx, address)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with `listen` in config.yaml", err)
	}
	url := s.site.bind(listener.Addr())
	s.deps.RPC.Ready()
	work.Go(func() {
		if err := s.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
			s.deps.Log.Error("stopped listening", "address", address, "error", err)
		}
	})
	work.Go(func() {
		if s.deps.Bus.Persist(ctx, "reach every service", func() error { return s.system.ready(ctx) }) == nil {
			s.deps.Log.Info("ready", "url", url)
			s.deps.Listening(url)
		}
	})
	return listener, nil
}

func (s *Service) drain() {
	ctx, cancel := context.WithTimeout(context.Background(), drainFor)
	defer cancel()
	if err := s.server.Shutdown(ctx); err != nil {
		s.deps.Log.Info("closing open calls; their turns go on", "reason", rpc.Message(err))
		_ = s.server.Close()
	}
}
