package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
	configservice "github.com/parley-agents/parley/services/config"
)

// harness is the real service in a scratch home, seen from the gateway.
type harness struct {
	configv1.ConfigServiceClient
	t     testing.TB
	home  home.Dir
	stack *servicetest.Stack
}

// start takes the home's files as pairs of name and content.
func start(t *testing.T, files ...string) *harness {
	t.Parallel()
	h := &harness{t: t, home: home.Dir(t.TempDir())}
	for i := 0; i < len(files); i += 2 {
		h.write(files[i], files[i+1])
	}
	h.run()
	return h
}

func (h *harness) run() {
	h.stack = servicetest.Start(h.t, h.home, nil, service.Named(rpc.Config, configservice.New))
	h.ConfigServiceClient = configv1.NewConfigServiceClient(h.stack.Deps[rpc.Gateway].RPC.Conn(rpc.Config))
}

func (h *harness) restart() {
	h.stack.Stop()
	h.run()
}

func (h *harness) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return h.home.Path(name)
}

func (h *harness) write(name, content string) {
	h.t.Helper()
	h.must(os.MkdirAll(filepath.Dir(h.path(name)), 0o700))
	h.must(os.WriteFile(h.path(name), []byte(content), 0o600))
}

func (h *harness) read(name string) string {
	h.t.Helper()
	data, err := os.ReadFile(h.path(name))
	h.must(err)
	return string(data)
}

// live is what another service has in force.
func (h *harness) live() *config.Config { return h.stack.Deps[rpc.Runtime].Config.Current() }

func (h *harness) sync() *config.Config {
	h.t.Helper()
	resp, err := h.Sync(h.t.Context(), &configv1.SyncRequest{Caller: caller.Owner()})
	h.must(err)
	h.stack.Await(resp.GetRevision())
	return h.live()
}

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *harness) wantProblem(cfg *config.Config, text string) {
	h.t.Helper()
	if !strings.Contains(strings.Join(cfg.Problems, "\n"), text) {
		h.t.Errorf("problems = %q, want %q", cfg.Problems, text)
	}
}

func (h *harness) wantError(err error, code codes.Code, text string) {
	h.t.Helper()
	if status.Code(err) != code || !strings.Contains(rpc.Message(err), text) {
		h.t.Errorf("error = %v, want %v with %q", err, code, text)
	}
}
