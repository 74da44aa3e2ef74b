package auth_test

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/oauthwire/signintest"
)

type claims = signintest.Claims

func (s *site) trust() *signintest.Provider {
	p := signintest.NewProvider(s.t)
	s.change(func(a *config.ExternalAccess) { a.JWT = config.JWT{Issuer: p.URL, JWKSURL: p.URL} })
	return p
}

func TestAProvidersSubjectIsAPrincipalAndItsScopesItsReach(t *testing.T) {
	s := openSite(t)
	p := s.trust()
	who := s.call(p.Token(public, nil), mcpDoor, codes.OK)
	for want, changes := range map[string]claims{
		"agent:support server:docs": {"scope": "server:docs email agent:support"},
		"agent:billing":             {"scope": nil, "scp": []string{"agent:billing"}},
		"agents:*":                  {"scope": nil, "scp": "agents:*", "aud": []string{"other", public + "/mcp"}},
		"":                          {"scope": "agents agent: admin"},
	} {
		got := s.call(p.Token(public, changes), mcpDoor, codes.OK)
		equal(t, strings.Join(oauthwire.Scopes(got.GetReach()), " "), want)
		equal(t, got.GetPrincipal(), who.GetPrincipal())
	}
	namesake := s.call(p.Token(public, claims{"sub": "support-lead\n", "typ": "Bearer", "token_use": "access"}), mcpDoor, codes.OK)
	equal(t, namesake.GetPrincipal() == who.GetPrincipal() || namesake.GetLabel() == who.GetLabel(), false)
	equal(t, p.Fetches.Load(), 1)

	s.pass(2 * day)
	s.recheck(who.GetPrincipal(), codes.OK)
	next := s.trust()
	s.recheck(who.GetPrincipal(), codes.Unauthenticated)
	equal(t, s.call(next.Token(public, claims{"exp": s.now().Unix() + 60}), mcpDoor, codes.OK).GetPrincipal() == who.GetPrincipal(), false)
}

func TestAProvidersTokenMustBeOursSignedAndCurrent(t *testing.T) {
	s := openSite(t)
	p := s.trust()
	soon := s.now().Add(5 * time.Minute).Unix()
	for _, changes := range []claims{
		{"iss": p.URL + "/"}, {"iss": nil}, {"aud": nil}, {"aud": "https://other.example"}, {"aud": public + supportDoor},
		{"sub": nil}, {"exp": nil}, {"exp": s.now().Unix()}, {"exp": "never"}, {"nbf": soon}, {"iat": soon},
		{"typ": "ID"}, {"typ": "Refresh"}, {"token_use": "id"}, {"cnf": claims{"jkt": "a thumbprint"}},
	} {
		s.call(p.Token(public, changes), mcpDoor, codes.Unauthenticated)
	}
	good := p.Token(public, nil)
	parts, otherParts := strings.Split(good, "."), strings.Split(p.Token(public, claims{"sub": "another"}), ".")
	s.call(good, "", codes.Unauthenticated)
	s.call(base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`))+"."+parts[1]+".", mcpDoor, codes.Unauthenticated)
	shared := &jose.JSONWebKey{Key: must(p.Key().Public().MarshalJSON()), KeyID: p.Key().KeyID, Algorithm: "HS256"}
	s.call(p.SignedBy(shared, public, nil), mcpDoor, codes.Unauthenticated)
	equal(t, p.Fetches.Load(), 0)

	foreign := &jose.JSONWebKey{Key: must(rsa.GenerateKey(rand.Reader, 1024)), KeyID: p.Key().KeyID, Algorithm: "RS256"}
	s.call(p.SignedBy(foreign, public, nil), mcpDoor, codes.Unauthenticated)
	s.call(parts[0]+"."+otherParts[1]+"."+parts[2], mcpDoor, codes.Unauthenticated)
	s.call(good, mcpDoor, codes.OK)

	s.change(func(a *config.ExternalAccess) { a.JWT.Audience = "api://parley" })
	s.call(good, mcpDoor, codes.Unauthenticated)
	s.call(p.Token("api://parley", nil), supportDoor, codes.OK)
}

func TestKeysRotateAndUnknownOnesCauseNoFlood(t *testing.T) {
	s := openSite(t)
	p := s.trust()
	old := p.Token(public, nil)
	s.call(old, mcpDoor, codes.OK)
	p.Rotate()
	s.call(p.Token(public, nil), mcpDoor, codes.OK)
	for range 100 {
		s.call(p.SignedBy(signintest.NewKey(), public, nil), mcpDoor, codes.Unauthenticated)
	}
	s.call(old, mcpDoor, codes.Unauthenticated)
	equal(t, p.Fetches.Load(), 3)

	withdrawn := p.Token(public, nil)
	p.Rotate()
	s.pass(5 * time.Minute)
	s.call(withdrawn, mcpDoor, codes.Unauthenticated)

	p.Down.Store(true)
	s.pass(59 * time.Minute)
	s.call(p.Token(public, nil), mcpDoor, codes.OK)
	s.pass(time.Minute)
	s.call(p.Token(public, nil), mcpDoor, codes.Unavailable)
	p.Down.Store(false)
	s.call(p.Token(public, nil), mcpDoor, codes.OK)
}
