package auth_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/egress"
	"github.com/parley-agents/parley/pkg/endpoint"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	webv1 "github.com/parley-agents/parley/pkg/gen/parley/web/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/oauthwire/signintest"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/auth"
)

const (
	public      = "https://agents.example.com"
	mcpDoor     = endpoint.MCPPath
	supportDoor = endpoint.A2APrefix + "support"
	day         = 24 * time.Hour
)

// site is two replicas of auth that take HTTP requests in turn, under a clock
// that moves only when told.
type site struct {
	rig
	url     string
	oauth   authv1.OAuthServiceClient
	cfg     *config.Config
	replica *auth.Service
	began   time.Time
	passed  atomic.Int64
}

func openSite(t *testing.T) *site { return openSiteOn(t, egress.Network{}) }

func openSiteOn(t *testing.T, network egress.Network) *site {
	s := &site{cfg: published(), began: time.Now()}
	build := func(d service.Deps) *auth.Service {
		s.replica = auth.Build(d, network, s.now)
		return s.replica
	}
	s.rig = rigOf(t, servicetest.Start(t, home.Dir(t.TempDir()), s.cfg, service.Named("second", build), service.Named(rpc.Auth, build)))
	gateway := s.Deps[rpc.Gateway].RPC
	s.oauth = authv1.NewOAuthServiceClient(gateway.Conn(rpc.Auth))
	var turn atomic.Uint32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := []string{rpc.Auth, "second"}[turn.Add(1)%2]
		origin := &webv1.Origin{PublicUrl: public, ClientIp: cmp.Or(r.Header.Get("From"), "192.0.2.1")}
		webrelay.To(name, gateway.Conn(name)).Serve(w, r, r.Host, origin)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// published has support and billing at both doors, assistant at neither, and the server docs.
func published() *config.Config {
	cfg := config.Default()
	access := &cfg.Deployment.ExternalAccess
	access.MCP.Enabled, access.A2A.Enabled, access.Servers = true, true, []string{"docs"}
	cfg.Servers = map[string]config.Server{"docs": {}, "private": {}}
	for _, name := range []string{"support", "billing"} {
		cfg.Agents[name] = config.NewAgent(name)
		cfg.Agents[name].ExternalAccess.MCP, cfg.Agents[name].ExternalAccess.A2A = true, true
	}
	return cfg
}

func (s *site) now() time.Time { return s.began.Add(time.Duration(s.passed.Load())) }

func (s *site) pass(d time.Duration) { s.passed.Add(int64(d)) }

func (s *site) change(edit func(*config.ExternalAccess)) {
	edit(&s.cfg.Deployment.ExternalAccess)
	s.Configure(s.cfg)
}

func (s *site) client(redirects ...string) *signintest.Client {
	return signintest.Registered(s.t, s.url, "Desk", redirects...)
}

func (s *site) decide(id string, allow bool, scopes ...string) error {
	_, err := s.oauth.DecideConsent(s.t.Context(), &authv1.DecideConsentRequest{Caller: caller.Owner(), Id: id, Allow: allow, Reach: oauthwire.Reach(scopes)})
	return err
}

// code is allowed to reach support.
func (s *site) code(c *signintest.Client, changes ...string) string {
	id := c.Begin(changes...)
	must(0, s.decide(id, true, "agent:support"))
	return c.Resume(id).Param("code")
}

func (s *site) signIn(c *signintest.Client, changes ...string) signintest.Answer {
	s.t.Helper()
	return s.want(c.Redeem(s.code(c, changes...)), http.StatusOK, "")
}

func (s *site) want(a signintest.Answer, status int, failure string) signintest.Answer {
	s.t.Helper()
	if a.Status != status || a.Error != failure {
		s.t.Fatalf("got %d %s%s, want %d %s", a.Status, a.Location(), a.Body, status, failure)
	}
	return a
}

func (s *site) call(token, resource string, want codes.Code) *callerv1.Caller {
	s.t.Helper()
	resp, err := s.gateway.Verify(s.t.Context(), &authv1.VerifyRequest{Token: token, Resource: resource, PublicUrl: public})
	if status.Code(err) != want {
		s.t.Fatalf("at %q: %v, want %v", resource, err, want)
	}
	return resp.GetCaller()
}

func (s *site) clients() []*authv1.Client {
	return must(s.oauth.ListClients(s.t.Context(), &authv1.ListClientsRequest{Caller: caller.Owner()})).GetClients()
}

func (s *site) waiting() []*authv1.Consent {
	return must(s.oauth.ListConsents(s.t.Context(), &authv1.ListConsentsRequest{Caller: caller.Owner()})).GetConsents()
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
