package mcphost_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	"github.com/parley-agents/parley/pkg/mcpoauth/oauthtest"
)

// remote is a fake server on HTTP that takes one token at a time, and its own
// OAuth provider, which rotates the refresh token. Its tool "token" says the token.
type remote struct {
	url  string
	fake *fake

	mu              sync.Mutex
	access, refresh string
	refreshes       int
	down            bool
}

func (r *rig) remote(name string) *remote {
	m := &remote{fake: &fake{dir: folder(r.TempDir()), id: "remote"}, access: "hidden-at-first"}
	web := httptest.NewServer(m)
	r.Cleanup(web.Close)
	m.url = web.URL
	r.edit(name, func(s *config.Server) { s.URL = m.url + "/mcp" })
	return m
}

func (m *remote) change(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

func (m *remote) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/mcp":
		m.serveMCP(w, r)
	case "/.well-known/oauth-protected-resource/mcp":
		fmt.Fprintf(w, `{"resource":"%s/mcp","authorization_servers":[%[1]q]}`, m.url)
	case "/.well-known/oauth-authorization-server":
		fmt.Fprintf(w, `{"issuer":%q,"authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",
			"registration_endpoint":"%[1]s/register","code_challenge_methods_supported":["S256"]}`, m.url)
	case "/register":
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, `{"client_id":"parley"}`)
	case "/authorize":
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=good&state="+url.QueryEscape(r.FormValue("state")), http.StatusFound)
	case "/token":
		m.serveToken(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (m *remote) serveToken(w http.ResponseWriter, r *http.Request) {
	if m.refresh != "" && r.FormValue("refresh_token") == m.refresh {
		m.refreshes++
	} else if r.FormValue("code") != "good" {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error":"invalid_grant"}`)
		return
	}
	m.access, m.refresh = "hidden-"+rand.Text(), "hidden-"+rand.Text()
	fmt.Fprintf(w, `{"access_token":%q,"refresh_token":%q,"token_type":"Bearer"}`, m.access, m.refresh)
}

func (m *remote) serveMCP(w http.ResponseWriter, r *http.Request) {
	var req request
	switch {
	case m.down:
		w.WriteHeader(http.StatusBadGateway)
	case r.Header.Get("Authorization") != "Bearer "+m.access:
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.WriteHeader(http.StatusUnauthorized)
	case json.UnmarshalRead(r.Body, &req) != nil:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case req.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	case req.Params.Name == "token":
		fmt.Fprintf(w, `{"jsonrpc":"2.0",%s}`, says(req.ID, m.access))
	default:
		fmt.Fprintf(w, `{"jsonrpc":"2.0",%s}`, m.fake.reply(req))
	}
}

func TestARemoteServerWithAHeaderGoesDownAndComesBack(t *testing.T) {
	r := newRig(t)
	m := r.remote("s")
	r.vault.set("KEY", m.access)
	r.edit("s", func(s *config.Server) { s.Headers = map[string]string{"Authorization": "Bearer ${vault:KEY}"} })
	r.start()
	equal(r, r.await("s", ready).GetTransport(), "http")
	equal(r, r.call("s", "token", `{}`).text(), "[secret]")

	m.change(func() { m.down = true })
	r.ended(r.call("s", "id", `{}`), codes.Aborted, "502")
	r.contains(r.await("s", failed).GetError(), "502")
	equal(r, r.set("s"), nil)
	m.change(func() { m.down = false })
	r.await("s", ready)
	equal(r, r.id("s"), "remote")
}

func (r *rig) login(name string) {
	begun := must(r.host.BeginLogin(r.Context(), &mcphostv1.BeginLoginRequest{
		Caller: caller.Owner(), Name: name, RedirectUrl: "http://127.0.0.1:1/callback",
	}))
	redirect := must(oauthtest.Browse(r.Context(), begun.GetUrl()))
	finish := &mcphostv1.FinishLoginRequest{Caller: caller.Owner(), Name: name, RedirectedTo: strings.Replace(redirect, "state=", "state=x", 1)}
	_, err := r.host.FinishLogin(r.Context(), finish)
	r.ended(outcome{err: err}, codes.InvalidArgument, "")
	finish.RedirectedTo = redirect
	equal(r, must(r.host.FinishLogin(r.Context(), finish)).GetServer().GetState(), ready)
}

func TestSignIn(t *testing.T) {
	r := newRig(t)
	m := r.remote("s")
	r.start()
	r.contains(r.await("s", needsLogin).GetError(), "parley mcp login s")
	r.login("s")
	equal(r, r.call("s", "token", `{}`).text(), "[secret]")
	r.stack.Stop()
	r.start()
	r.await("s", ready)

	m.change(func() { m.access = "expired" })
	var calls []func() outcome
	for range 8 {
		calls = append(calls, r.begin(t.Context(), "s", "token"))
	}
	for _, call := range calls {
		equal(r, call().text(), "[secret]")
	}
	m.change(func() { equal(r, m.refreshes, 1) })

	m.change(func() { m.access, m.refresh = "revoked", "" })
	r.ended(r.call("s", "id", `{}`), codes.FailedPrecondition, "parley mcp login s")
	equal(r, r.await("s", needsLogin).GetTools(), 0)

	r.login("s")
	must(r.host.Logout(t.Context(), &mcphostv1.LogoutRequest{Caller: caller.Owner(), Name: "s"}))
	equal(r, r.server("s").GetState(), needsLogin)
	r.until("each step is audited, and the two that failed again", func() bool {
		return len(r.stack.Audited("mcp.login")) == 4+2 && len(r.stack.Audited("mcp.logout")) == 1
	})
}
