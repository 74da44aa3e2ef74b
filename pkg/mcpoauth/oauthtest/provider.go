package oauthtest

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/oauth2"
)

// Provider is a protected server and its authorization server on one port. It
// consents at once. A code or refresh token works once, and a second use of a
// refresh token revokes everything.
type Provider struct {
	// URL is the protected server's.
	URL string
	// Refreshes counts the requests to refresh a token.
	Refreshes atomic.Int32
	// Outage makes the token endpoint answer 503.
	Outage atomic.Bool
	// Lifetime is the expires_in of new tokens, if not zero.
	Lifetime atomic.Int32
	// OnRefresh, if set beforehand, runs in the middle of each refresh.
	OnRefresh func()

	issuer string
	next   http.Handler

	mu      sync.Mutex
	needed  string
	codes   map[string]url.Values // the authorization request
	access  map[string]string     // the scopes
	refresh map[string]url.Values
}

// NewProvider protects next with the scope "read".
func NewProvider(tb testing.TB, next http.Handler) *Provider {
	p := &Provider{next: next, needed: "read", codes: map[string]url.Values{}, access: map[string]string{}, refresh: map[string]url.Values{}}
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	tb.Cleanup(server.Close)
	p.issuer, p.URL = server.URL, server.URL+"/mcp"
	mux.HandleFunc("/mcp", p.protect)
	mux.HandleFunc("/authorize", p.authorize)
	mux.HandleFunc("/token", p.token)
	mux.HandleFunc("/revoke", func(http.ResponseWriter, *http.Request) { p.Revoke() })
	mux.HandleFunc("/register", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusCreated, `{"client_id":%q}`, rand.Text())
	})
	mux.HandleFunc("/resource", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, `{"resource":%q,"authorization_servers":[%q]}`, p.URL, p.issuer)
	})
	mux.HandleFunc("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, `{"issuer":"%[1]s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",
			"registration_endpoint":"%[1]s/register","revocation_endpoint":"%[1]s/revoke",
			"code_challenge_methods_supported":["S256"],"authorization_response_iss_parameter_supported":true}`, p.issuer)
	})
	return p
}

func reply(w http.ResponseWriter, status int, format string, args ...any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, format, args...)
}

// Expire ends every access token.
func (p *Provider) Expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.access)
}

// Revoke ends every token.
func (p *Provider) Revoke() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.access)
	clear(p.refresh)
}

// Require changes the scope that the server wants.
func (p *Provider) Require(scope string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.needed = scope
}

func (p *Provider) protect(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	scopes, known := p.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	needed := p.needed
	p.mu.Unlock()
	challenge := fmt.Sprintf(`Bearer resource_metadata="%s/resource", scope=%q`, p.issuer, needed)
	switch {
	case !known:
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
	case !slices.Contains(strings.Fields(scopes), needed):
		w.Header().Set("WWW-Authenticate", challenge+`, error="insufficient_scope"`)
		w.WriteHeader(http.StatusForbidden)
	default:
		p.next.ServeHTTP(w, r)
	}
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	asked, code := r.URL.Query(), rand.Text()
	p.codes[code] = asked
	answer := url.Values{"code": {code}, "state": {asked.Get("state")}, "iss": {p.issuer}}
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+answer.Encode(), http.StatusSeeOther)
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	refreshing := r.FormValue("grant_type") == "refresh_token"
	if refreshing {
		if p.Refreshes.Add(1); p.OnRefresh != nil {
			p.OnRefresh()
		}
	}
	if p.Outage.Load() {
		reply(w, http.StatusServiceUnavailable, `{"error":"invalid_grant"}`)
		return
	}
	asked := p.spend(r, refreshing)
	user, _, _ := r.BasicAuth()
	if asked == nil || asked.Get("resource") != r.FormValue("resource") || asked.Get("client_id") != cmp.Or(user, r.FormValue("client_id")) {
		p.Revoke()
		reply(w, http.StatusBadRequest, `{"error":"invalid_grant"}`)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	access, refresh := "access-"+rand.Text(), "refresh-"+rand.Text()
	p.access[access], p.refresh[refresh] = asked.Get("scope"), asked
	reply(w, http.StatusOK, `{"token_type":"Bearer","access_token":%q,"refresh_token":%q,"expires_in":%d}`, access, refresh, p.Lifetime.Load())
}

// spend returns the authorization request behind a code or refresh token, or nil.
func (p *Provider) spend(r *http.Request, refreshing bool) url.Values {
	p.mu.Lock()
	defer p.mu.Unlock()
	if refreshing {
		defer delete(p.refresh, r.FormValue("refresh_token"))
		return p.refresh[r.FormValue("refresh_token")]
	}
	asked := p.codes[r.FormValue("code")]
	delete(p.codes, r.FormValue("code"))
	if asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) || asked.Get("redirect_uri") != r.FormValue("redirect_uri") {
		return nil
	}
	return asked
}
