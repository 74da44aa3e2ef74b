package auth_test

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/oauthwire/signintest"
)

func TestASignInFromRegistrationToCall(t *testing.T) {
	s := openSite(t)
	c := s.client()
	code := s.code(c, "scope", "openid agents:* offline_access")
	equal(t, len(s.list()), 0)
	tokens := s.want(c.Redeem(code, "redirect_uri", signintest.Redirect), http.StatusOK, "")
	equal(t, tokens.Scope, "agent:support")
	equal(t, tokens.ExpiresIn, 3600)
	equal(t, tokens.Header.Get("Cache-Control"), "no-store")

	who, listed := s.call(tokens.Access, mcpDoor, codes.OK), s.list()
	equal(t, strings.Join(oauthwire.Scopes(who.GetReach()), " "), "agent:support")
	equal(t, who.GetPrincipal(), "oauth:"+listed[1].GetId())
	equal(t, listed[0].GetKind().String()+" "+listed[1].GetKind().String(), "TOKEN_KIND_OAUTH_ACCESS TOKEN_KIND_OAUTH_REFRESH")
	equal(t, listed[0].GetClientId(), c.ID)
	for _, action := range []string{"client.register", "consent.allow", "token.issue"} {
		equal(t, len(s.Audited(action)), 1)
	}
	for _, secret := range []string{code, tokens.Refresh, tokens.Refresh[:len(tokens.Access)]} {
		s.call(secret, mcpDoor, codes.Unauthenticated)
	}
	s.storesNone(code, tokens.Access, tokens.Refresh)

	must(0, s.revoke(listed[0].GetId()))
	s.call(tokens.Access, mcpDoor, codes.Unauthenticated)
	s.recheck(who.GetPrincipal(), codes.Unauthenticated)
	s.want(c.Refresh(tokens.Refresh), http.StatusBadRequest, "invalid_grant")
}

func (s *site) storesNone(secrets ...string) {
	for _, stream := range []string{bus.AuditStream, bus.TableStream("tokens"), bus.TableStream("oauth_clients"), bus.TableStream("oauth_consents")} {
		for msg, err := range s.bus.Read(s.t.Context(), stream, ">", 1) {
			for _, secret := range secrets {
				if bytes.Contains(must(msg, err).Data, []byte(secret[len(secret)-20:])) {
					s.t.Errorf("%s holds a secret", stream)
				}
			}
		}
	}
}

func TestAReplayedCodeRevokesWhatItGave(t *testing.T) {
	s := openSite(t)
	c := s.client()
	code := s.code(c)
	tokens := s.want(c.Redeem(code), http.StatusOK, "")
	s.want(c.Redeem(code, "code_verifier", oauth2.GenerateVerifier()), http.StatusBadRequest, "invalid_grant")
	s.call(tokens.Access, mcpDoor, codes.OK) // having seen the code is not enough to end the sign-in

	s.pass(30 * time.Minute)
	s.want(c.Redeem(code), http.StatusBadRequest, "invalid_grant")
	s.call(tokens.Access, mcpDoor, codes.Unauthenticated)
	s.want(c.Refresh(tokens.Refresh), http.StatusBadRequest, "invalid_grant")
}

func atOnce(n int, do func() signintest.Answer) []signintest.Answer {
	answers, start := make([]signintest.Answer, n), make(chan struct{})
	var all sync.WaitGroup
	for i := range answers {
		all.Go(func() {
			<-start
			answers[i] = do()
		})
	}
	close(start)
	all.Wait()
	return answers
}

func TestFiftyRedemptionsOfOneCodeOnTwoReplicas(t *testing.T) {
	s := openSite(t)
	c := s.client()
	const rounds = 3
	for range rounds {
		code, outcomes := s.code(c), map[string]int{}
		for _, a := range atOnce(50, func() signintest.Answer { return c.Redeem(code) }) {
			outcomes[http.StatusText(a.Status)+a.Error]++
		}
		if outcomes["OK"] != 1 || outcomes["Bad Requestinvalid_grant"] != 49 {
			t.Fatal(outcomes)
		}
	}
	equal(t, len(s.Audited("token.issue")), rounds)
	equal(t, len(s.Audited("token.revoke")), rounds)
}

func TestPKCECannotBeDowngraded(t *testing.T) {
	s := openSite(t)
	c := s.client("http://127.0.0.1/callback")
	for _, changes := range [][]string{
		{"code_challenge", "", "code_challenge_method", ""},
		{"code_challenge_method", ""},
		{"code_challenge", c.Verifier, "code_challenge_method", "plain"},
		{"code_challenge", "short"},
	} {
		equal(t, c.Authorize(changes...).Param("error"), "invalid_request")
	}
	equal(t, c.Authorize("response_type", "token").Param("error"), "unsupported_response_type")
	equal(t, len(s.waiting()), 0)

	code := s.code(c)
	for _, verifier := range []string{"", oauth2.S256ChallengeFromVerifier(c.Verifier), oauth2.GenerateVerifier()} {
		s.want(c.Redeem(code, "code_verifier", verifier), http.StatusBadRequest, "invalid_grant")
	}
	s.want(c.Redeem(code), http.StatusOK, "")
	c.Verifier = "guessable"
	s.want(c.Redeem(s.code(c)), http.StatusBadRequest, "invalid_grant")
}

func TestACodeIsOneClientsForOneRedirectAndNotForLong(t *testing.T) {
	s := openSite(t)
	c, other := s.client(signintest.Redirect, signintest.Redirect+"2"), s.client()
	code := s.code(c, "redirect_uri", signintest.Redirect)
	other.Verifier = c.Verifier
	s.want(other.Redeem(code), http.StatusBadRequest, "invalid_grant")
	s.want(c.Redeem(code, "redirect_uri", signintest.Redirect+"2"), http.StatusBadRequest, "invalid_grant")
	s.want(c.Redeem(s.mint().GetSecret()), http.StatusBadRequest, "invalid_grant")
	s.want(c.Redeem(code, "grant_type", "client_credentials"), http.StatusBadRequest, "unsupported_grant_type")
	s.want(c.Post(oauthwire.TokenPath, url.Values{"grant_type": {"authorization_code"}, "code": {code, code}}), http.StatusBadRequest, "invalid_request")
	s.pass(5 * time.Minute)
	s.want(c.Redeem(code), http.StatusBadRequest, "invalid_grant")
}

func TestEveryAnswerNamesItsIssuerAgainstMixUp(t *testing.T) {
	s := openSite(t)
	c := s.client("http://localhost/callback?tenant=1")
	yes, no := c.Begin(), c.Begin()
	must(0, s.decide(yes, true, "agents:*"))
	must(0, s.decide(no, false))
	for failure, a := range map[string]signintest.Answer{"": c.Resume(yes), "access_denied": c.Resume(no), "invalid_scope": c.Authorize("scope", "\xff")} {
		equal(t, a.Status, http.StatusSeeOther)
		equal(t, [4]string{a.Param("iss"), a.Param("state"), a.Param("tenant"), a.Param("error")}, [4]string{public, signintest.State, "1", failure})
		equal(t, a.Param("code") != "", failure == "")
	}
	if body := c.Do(http.MethodGet, oauthwire.MetadataPath, "", "Host", "localhost").Body; !strings.Contains(body, `"issuer":"`+public+`"`) {
		t.Error(body)
	}
}

func TestATokenServesOnlyItsAudience(t *testing.T) {
	s := openSite(t)
	c := s.client("http://localhost/callback")
	for resource, reaches := range map[string][2]codes.Code{
		"":                                    {codes.OK, codes.OK},
		public + "/":                          {codes.OK, codes.OK},
		public + mcpDoor:                      {codes.OK, codes.Unauthenticated},
		"https://AGENTS.example.com:443/mcp/": {codes.OK, codes.Unauthenticated},
		public + supportDoor:                  {codes.Unauthenticated, codes.OK},
	} {
		tokens := s.signIn(c, "resource", resource)
		for _, access := range []string{tokens.Access, c.Refresh(tokens.Refresh).Access} {
			s.call(access, mcpDoor, reaches[0])
			s.call(access, supportDoor, reaches[1])
			s.call(access, "", codes.Unauthenticated)
		}
	}
	for _, foreign := range []string{
		"https://other.example/api/mcp", "http://agents.example.com/api/mcp", public + ":8443/api/mcp", public + ".other.example", mcpDoor,
		public + "/chat", public + mcpDoor + "#x", "https://user@agents.example.com", public + "/api/a2a/agents/assistant",
	} {
		equal(t, c.Authorize("resource", foreign).Param("error"), "invalid_target")
	}

	code := s.code(c, "resource", public+mcpDoor)
	s.want(c.Redeem(code, "resource", public+supportDoor), http.StatusBadRequest, "invalid_target")
	tokens := s.want(c.Redeem(code, "resource", public+"/mcp"), http.StatusOK, "")
	s.want(c.Refresh(tokens.Refresh, "resource", public+supportDoor), http.StatusBadRequest, "invalid_target")
	s.call(c.Refresh(tokens.Refresh, "resource", public).Access, supportDoor, codes.Unauthenticated)
	s.call(c.Redeem(s.code(c), "resource", public+supportDoor).Access, mcpDoor, codes.Unauthenticated)
}

func TestSwitchedOffTheServerIsNotThere(t *testing.T) {
	s := openSite(t)
	c := s.client()
	tokens := s.signIn(c)
	absent := func() {
		t.Helper()
		for _, a := range []signintest.Answer{c.Get(oauthwire.MetadataPath), c.Authorize(), c.Refresh(tokens.Refresh), signintest.New(t, s.url).Register("{}")} {
			equal(t, a.Status, http.StatusNotFound)
		}
	}
	s.change(func(a *config.ExternalAccess) { a.OAuth.Enabled = false })
	absent()
	s.call(tokens.Access, mcpDoor, codes.Unauthenticated)
	s.change(func(a *config.ExternalAccess) { a.OAuth.Enabled, a.MCP.Enabled, a.A2A.Enabled = true, false, false })
	absent()
	s.change(func(a *config.ExternalAccess) { a.A2A.Enabled, a.OAuth.DynamicRegistration = true, false })
	s.call(tokens.Access, supportDoor, codes.OK)
	equal(t, signintest.New(t, s.url).Register("{}").Status, http.StatusNotFound)
	equal(t, strings.Contains(c.Get(oauthwire.MetadataPath).Body, "registration_endpoint"), false)
}
