package dashboard

import (
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	webv1 "github.com/parley-agents/parley/pkg/gen/parley/web/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const publicURL = "https://agents.example.com"

// roles is an auth service whose cookies are the names of roles.
type roles struct {
	authv1.UnimplementedPeopleServiceServer
	servicetest.Idle
}

func (roles) VerifySession(_ context.Context, req *authv1.VerifySessionRequest) (*authv1.VerifySessionResponse, error) {
	if req.GetCookie() == "unanswered" {
		return nil, status.Error(codes.Unavailable, "auth is away")
	}
	role := callerv1.Role(callerv1.Role_value[req.GetCookie()])
	if role == 0 {
		return nil, status.Error(codes.Unauthenticated, "no such sign-in")
	}
	return &authv1.VerifySessionResponse{Caller: &callerv1.Caller{Kind: callerv1.Kind_KIND_PERSON, Principal: "user:1", Role: role}}, nil
}

type site struct {
	relay  *webrelay.Relay
	routes []web.Route
}

func start(t *testing.T) (s site) {
	stack := servicetest.Start(t, home.Dir(t.TempDir()), config.Default(),
		service.Named(rpc.Auth, func(deps service.Deps) roles {
			authv1.RegisterPeopleServiceServer(deps.RPC, roles{})
			return roles{Idle: servicetest.Idle{Deps: deps}}
		}),
		service.Named(rpc.Dashboard, func(deps service.Deps) *Service {
			dashboard := New(deps)
			s.routes = dashboard.routes.List()
			return dashboard
		}))
	s.relay = webrelay.To(rpc.Dashboard, stack.Deps[rpc.Gateway].RPC.Conn(rpc.Dashboard))
	return s
}

// ask requests an address that a pattern matches, as if through a proxy that replaces Host.
func (s site) ask(pattern, cookie string, header http.Header) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(strings.ReplaceAll(pattern, "{$}", ""), " ")
	r := httptest.NewRequest(method, regexp.MustCompile(`\{.*?\}`).ReplaceAllString(path, "x"), nil)
	maps.Copy(r.Header, header)
	r.AddCookie(&http.Cookie{Name: "__Host-parley_session", Value: cookie})
	w := httptest.NewRecorder()
	s.relay.Serve(w, r, "127.0.0.1:7420", &webv1.Origin{PublicUrl: publicURL, DashboardUrl: publicURL, Secure: true})
	return w
}

// leastAccess is the weakest guard that a route may have. Opening another takes a change here.
func leastAccess(pattern string) web.Access {
	_, path, _ := strings.Cut(pattern, " ")
	switch area, _, _ := strings.Cut(path[1:], "/"); area {
	case "signin", "signout", "welcome", "link", "oauth":
		return web.ForAnybody
	case "{$}", "events", "account", "chat", "approvals":
		return web.ForPeople
	default:
		return web.ForAdmins
	}
}

func TestEveryRouteIsGuarded(t *testing.T) {
	s := start(t)
	if len(s.routes) < 30 {
		t.Fatalf("only %d routes", len(s.routes))
	}
	for _, route := range s.routes {
		if route.Access < leastAccess(route.Pattern) {
			t.Errorf("%s is open to too many", route.Pattern)
		}
		if route.Access == web.ForAnybody {
			continue
		}
		for _, cookie := range []string{"", "ended"} {
			if w := s.ask(route.Pattern, cookie, nil); w.Code != http.StatusSeeOther || !strings.HasPrefix(w.Header().Get("Location"), "/signin") {
				t.Errorf("%s with the cookie %q: %d", route.Pattern, cookie, w.Code)
			}
		}
		if w := s.ask(route.Pattern, "unanswered", nil); w.Code != http.StatusServiceUnavailable {
			t.Errorf("%s while auth is away: %d", route.Pattern, w.Code)
		}
		if route.Access != web.ForAdmins {
			continue
		}
		if w := s.ask(route.Pattern, "ROLE_MEMBER", nil); w.Code != http.StatusForbidden || !strings.Contains(w.Body.String(), "for administrators") {
			t.Errorf("%s for a member: %d", route.Pattern, w.Code)
		}
	}
}

func TestNoOtherSiteCanPost(t *testing.T) {
	s := start(t)
	refused := func(pattern string, header http.Header) bool {
		w := s.ask(pattern, "ROLE_ADMIN", header)
		return w.Code == http.StatusForbidden && strings.Contains(w.Body.String(), "another site")
	}
	for _, route := range s.routes {
		for _, header := range []http.Header{
			{"Sec-Fetch-Site": {"cross-site"}, "Origin": {"https://other.example"}},
			{"Sec-Fetch-Site": {"same-site"}, "Origin": {"http://127.0.0.1:3000"}},
			{"Origin": {"http://127.0.0.1:3000"}},
			{"Origin": {"null"}},
		} {
			if !strings.HasPrefix(route.Pattern, "GET ") && !refused(route.Pattern, header) {
				t.Errorf("%s takes a request with %v", route.Pattern, header)
			}
		}
	}
	for _, header := range []http.Header{{"Sec-Fetch-Site": {"same-origin"}}, {"Origin": {publicURL}}, {"Origin": {"http://127.0.0.1:7420"}}} {
		if refused("POST /config/credentials/set", header) {
			t.Errorf("refused a request with %v", header)
		}
	}
}

func TestHeaders(t *testing.T) {
	s := start(t)
	for _, pattern := range []string{"GET /signin", "GET /config", "GET /nowhere", "GET /assets/nothing.js"} {
		h := s.ask(pattern, "ROLE_MEMBER", nil).Header()
		for name, want := range map[string]string{
			"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
				"base-uri 'none'; frame-ancestors 'none'; form-action 'self'",
			"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY",
		} {
			if got := h.Get(name); got != want {
				t.Errorf("%s: %s is %q", pattern, name, got)
			}
		}
	}
}

func TestAssetsAreKeptOnlyUnderTheirVersion(t *testing.T) {
	s := start(t)
	addresses := regexp.MustCompile(`/assets/[^"]+`).FindAllString(s.ask("GET /signin", "", nil).Body.String(), -1)
	if len(addresses) == 0 {
		t.Fatal("the page loads no asset")
	}
	for _, address := range addresses {
		w := s.ask("GET "+address, "", http.Header{"Accept-Encoding": {"gzip, br"}})
		if h := w.Header(); w.Code != http.StatusOK || h.Get("Content-Encoding") != "gzip" || !strings.Contains(h.Get("Cache-Control"), "immutable") {
			t.Errorf("%s: %d %v", address, w.Code, h)
		}
		w = s.ask("GET "+address+"0", "", nil)
		if h := w.Header(); w.Code != http.StatusOK || h.Get("Content-Encoding") != "" || h.Get("Cache-Control") != "no-store" {
			t.Errorf("%s of another version: %d %v", address, w.Code, h)
		}
	}
}
