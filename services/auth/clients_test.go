package auth_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/egress"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/oauthwire/signintest"
	"github.com/parley-agents/parley/pkg/rpc"
)

const plainRegistration = `{"redirect_uris":["` + signintest.Redirect + `"]}`

func (s *site) forget(id string) (int32, error) {
	resp, err := s.oauth.ForgetClient(s.t.Context(), &authv1.ForgetClientRequest{Caller: caller.Owner(), Id: id})
	return resp.GetRevoked(), err
}

func TestAConfidentialClientNeedsItsSecret(t *testing.T) {
	s := openSite(t)
	c := signintest.New(t, s.url)
	s.want(c.Register(plainRegistration), http.StatusCreated, "")
	code := s.code(c)
	for _, secret := range []string{"", "wrong"} {
		s.want(c.Redeem(code, "client_secret", secret), http.StatusUnauthorized, "invalid_client")
	}
	tokens := s.want(c.Redeem(code), http.StatusOK, "")
	refresh := func(secret string) signintest.Answer {
		return c.Do(http.MethodPost, oauthwire.TokenPath, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {tokens.Refresh}}.Encode(),
			"Content-Type", "application/x-www-form-urlencoded", "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(c.ID+":"+secret)))
	}
	s.want(refresh(""), http.StatusUnauthorized, "invalid_client")
	s.want(refresh(c.Secret), http.StatusOK, "")
	s.storesNone(c.Secret)
}

func TestRegistrationIsCheckedAndPaced(t *testing.T) {
	s := openSite(t)
	c := signintest.New(t, s.url)
	with := func(more string) string { return "{" + more + "," + plainRegistration[1:] }
	for _, body := range []string{
		"", "[]", with(`"grant_types":["client_credentials"]`), with(`"token_endpoint_auth_method":"private_key_jwt"`),
		with(`"client_name":"` + strings.Repeat("x", 64<<10) + `"`),
	} {
		s.want(c.Register(body), http.StatusBadRequest, "invalid_client_metadata")
	}
	from := func(ip string) signintest.Answer {
		return c.Do(http.MethodPost, oauthwire.RegisterPath, plainRegistration, "From", ip)
	}
	for i := range 2 * 60 {
		s.want(from(fmt.Sprintf("2001:db8:1:%x::", i)), http.StatusCreated, "")
	}
	equal(t, s.want(from("2001:db8:1:ffff::"), http.StatusTooManyRequests, "temporarily_unavailable").Header.Get("Retry-After"), "3")
	s.want(from("2001:db8:2::"), http.StatusCreated, "")
	s.pass(4 * time.Second)
	s.want(from("2001:db8:1::"), http.StatusCreated, "")
}

func TestForgettingAClientRevokesAllThatItHolds(t *testing.T) {
	s := openSite(t)
	c, other := s.client(), s.client()
	first, second, kept, code := s.signIn(c), s.signIn(c), s.signIn(other), s.code(c)
	allowed, waits := c.Begin(), c.Begin()
	must(0, s.decide(allowed, true, "agents:*"))

	equal(t, must(s.forget(c.ID)), 3)
	s.call(first.Access, mcpDoor, codes.Unauthenticated)
	s.want(c.Refresh(second.Refresh), http.StatusUnauthorized, "invalid_client")
	s.want(c.Redeem(code), http.StatusUnauthorized, "invalid_client")
	equal(t, c.Resume(allowed).Param("error")+" "+c.Resume(waits).Param("error"), "access_denied access_denied")
	s.call(kept.Access, mcpDoor, codes.OK)
	if left := s.clients(); len(left) != 1 || left[0].GetSignIns() != 1 || len(s.list()) != 2 || len(s.Audited("client.forget")) != 1 {
		t.Errorf("clients %v, tokens %v", left, s.list())
	}
	_, err := s.forget(c.ID)
	equal(t, status.Code(err), codes.NotFound)
}

func TestWhatIsUnusedExpires(t *testing.T) {
	s := openSite(t)
	unused, idle, busy := s.client(), s.client(), s.client()
	s.signIn(idle)
	tokens := s.signIn(busy)
	after := func(d time.Duration, clients, listed int) {
		t.Helper()
		s.pass(d)
		tokens = s.want(busy.Refresh(tokens.Refresh), http.StatusOK, "")
		must(0, s.replica.Sweep(t.Context()))
		equal(t, [2]int{len(s.clients()), len(s.list())}, [2]int{clients, listed})
	}
	after(23*time.Hour, 3, 4)
	after(time.Hour, 2, 4)
	s.want(unused.Authorize(), http.StatusBadRequest, "")
	after(29*day, 2, 2)
	after(29*day, 2, 2)
	after(29*day, 2, 2)
	after(2*day, 1, 2)
	equal(t, s.clients()[0].GetId(), busy.ID)
}

// publisher serves documents as host, at a private address that is never dialled.
func publisher(t *testing.T, host string, serve http.HandlerFunc) egress.Network {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	own := &x509.Certificate{DNSNames: []string{host}, NotAfter: time.Now().Add(day)}
	signed := must(x509.CreateCertificate(rand.Reader, own, own, key.Public(), key))
	server := httptest.NewUnstartedServer(serve)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: key}}}
	server.StartTLS()
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return egress.Network{
		RootCAs: roots,
		Lookup: func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
		},
		Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		},
	}
}

func TestAClientDescribedByItsMetadataDocument(t *testing.T) {
	const at = "https://example.com"
	var fetches atomic.Int32
	s := openSiteOn(t, publisher(t, "example.com", func(w http.ResponseWriter, r *http.Request) {
		fetches.Add(1)
		id, more := at+r.URL.Path, ""
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/client.json", http.StatusFound)
		case "/impostor":
			id = at + "/client.json"
		case "/secret":
			more = `"token_endpoint_auth_method":"client_secret_basic",`
		case "/large":
			more = strings.Repeat(" ", 64<<10)
		}
		fmt.Fprintf(w, `{"client_id":%q,"client_name":"Desk",%s"redirect_uris":[%q]}`, id, more, signintest.Redirect)
	}))
	c := signintest.New(t, s.url)
	c.ID = at + "/client.json"
	if a := s.want(c.Authorize(), http.StatusBadRequest, ""); fetches.Load() > 0 || strings.Contains(a.Body, "10.0.0.1") {
		t.Errorf("%d fetches from a private address: %s", fetches.Load(), a.Body)
	}
	s.cfg.Deployment.EgressPrivate = []string{"10.0.0.1"}
	s.Configure(s.cfg)
	for _, path := range []string{"", "/", "/a/../client.json", "/moved", "/impostor", "/secret", "/large"} {
		s.want(c.Authorize("client_id", at+path), http.StatusBadRequest, "")
	}
	s.want(c.Authorize("redirect_uri", "https://other.example/cb"), http.StatusBadRequest, "")

	one, another := s.signIn(c), s.signIn(c)
	equal(t, s.call(one.Access, mcpDoor, codes.OK).GetPrincipal() == s.call(another.Access, mcpDoor, codes.OK).GetPrincipal(), false)
	s.want(c.Refresh(one.Refresh), http.StatusOK, "")
	equal(t, s.clients()[0].GetId(), c.ID)
	equal(t, must(s.forget(c.ID)), 2)
	s.call(another.Access, mcpDoor, codes.Unauthenticated)
}

const claudeCode = "https://claude.ai/oauth/claude-code-client-metadata"

func TestAPublisherOverrulesWhatIsRegisteredBeforehand(t *testing.T) {
	var withdrawn atomic.Bool
	s := openSiteOn(t, publisher(t, "claude.ai", func(w http.ResponseWriter, _ *http.Request) {
		if withdrawn.Load() {
			w.WriteHeader(http.StatusGone)
		}
		fmt.Fprintf(w, `{"client_id":%q,"redirect_uris":["http://localhost/new"]}`, claudeCode)
	}))
	s.cfg.Deployment.EgressPrivate = []string{"10.0.0.1"}
	s.Configure(s.cfg)
	c := signintest.New(t, s.url)
	c.ID = claudeCode
	c.Begin("redirect_uri", "http://localhost/new")
	s.want(c.Authorize("redirect_uri", "http://localhost/callback"), http.StatusBadRequest, "")
	withdrawn.Store(true)
	s.pass(time.Minute)
	s.want(c.Authorize("redirect_uri", "http://localhost/callback"), http.StatusBadRequest, "")
}

func TestClientsSignInWhereDocumentsAreOutOfReach(t *testing.T) {
	s := openSiteOn(t, egress.Network{Lookup: func(context.Context, string, string) ([]netip.Addr, error) { return nil, errors.New("no network") }})
	c := signintest.New(t, s.url)
	c.ID = claudeCode
	s.signIn(c, "redirect_uri", "http://localhost:5555/callback")
	s.want(c.Authorize("redirect_uri", signintest.Redirect), http.StatusBadRequest, "")

	const offer = `"client_id_metadata_document_supported":true`
	equal(t, strings.Contains(c.Get(oauthwire.MetadataPath).Body, offer), true)
	s.cfg.Deployment.EgressAllow = []string{"example.com"}
	s.Configure(s.cfg)
	equal(t, strings.Contains(c.Get(oauthwire.MetadataPath).Body, offer), false)
}

func TestTokensAreListedByPageAndByAgent(t *testing.T) {
	s := openSite(t)
	want := map[string][]string{}
	for i := range 11 {
		req := mintRequest()
		scope := []string{"agent:support", "agent:billing", "agents:*"}[i%3]
		req.Reach = oauthwire.Reach([]string{scope})
		id := must(s.gateway.MintToken(t.Context(), req)).GetToken().GetId()
		if want[""] = append(want[""], id); scope != "agent:billing" {
			want["support"] = append(want["support"], id)
		}
	}
	other := authv1.NewAuthServiceClient(s.Deps[rpc.Gateway].RPC.Conn("second"))
	for agent, ids := range want {
		var got []string
		for page, more := "", true; more; more = page != "" {
			resp := must(other.ListTokens(t.Context(), &authv1.ListTokensRequest{Caller: caller.Owner(), Agent: agent, PageSize: 2, PageToken: page}))
			equal(t, len(resp.GetTokens()), min(2, len(ids)-len(got)))
			for _, token := range resp.GetTokens() {
				got = slices.Insert(got, 0, token.GetId())
			}
			page = resp.GetNextPageToken()
		}
		equal(t, strings.Join(got, " "), strings.Join(ids, " "))
	}
}
