package auth_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/oauthwire/signintest"
)

func TestRefreshingKeepsThePrincipal(t *testing.T) {
	s := openSite(t)
	c := s.client()
	tokens := s.signIn(c)
	principal := s.call(tokens.Access, mcpDoor, codes.OK).GetPrincipal()
	for range 3 {
		s.pass(29 * day)
		s.call(tokens.Access, mcpDoor, codes.Unauthenticated)
		s.recheck(principal, codes.OK)
		next := s.want(c.Refresh(tokens.Refresh), http.StatusOK, "")
		equal(t, next.Refresh == tokens.Refresh, false)
		tokens = next
		equal(t, s.call(tokens.Access, mcpDoor, codes.OK).GetPrincipal(), principal)
	}
	equal(t, len(s.list()), 2)
	s.pass(30 * day)
	s.want(c.Refresh(tokens.Refresh), http.StatusBadRequest, "invalid_grant")
	s.recheck(principal, codes.Unauthenticated)
}

func TestProcessesThatShareARefreshTokenAllGoOn(t *testing.T) {
	s := openSite(t)
	c := s.client()
	first := s.signIn(c)
	answers := atOnce(20, func() signintest.Answer { return c.Refresh(first.Refresh) })
	for _, a := range answers {
		equal(t, s.want(a, http.StatusOK, "").Refresh, answers[0].Refresh)
		s.call(a.Access, mcpDoor, codes.OK)
	}
	s.pass(time.Minute)
	third := s.want(c.Refresh(answers[0].Refresh), http.StatusOK, "")
	equal(t, c.Refresh(first.Refresh).Refresh, third.Refresh) // a straggler catches up
	s.pass(time.Hour)
	s.want(c.Refresh(third.Refresh), http.StatusOK, "")
}

func TestReuseAfterTheGraceRevokesTheFamily(t *testing.T) {
	s := openSite(t)
	c := s.client()
	first, bystander := s.signIn(c), s.signIn(c)
	second := s.want(c.Refresh(first.Refresh), http.StatusOK, "")
	s.pass(90 * time.Second)
	s.want(c.Refresh(first.Refresh), http.StatusOK, "") // which does not prolong the grace
	s.pass(31 * time.Second)
	third := s.want(c.Refresh(second.Refresh), http.StatusOK, "")

	s.want(c.Refresh(first.Refresh), http.StatusBadRequest, "invalid_grant")
	s.want(c.Refresh(third.Refresh), http.StatusBadRequest, "invalid_grant")
	s.call(third.Access, mcpDoor, codes.Unauthenticated)
	s.call(bystander.Access, mcpDoor, codes.OK)
	equal(t, s.Audited("token.revoke")[0].Detail, "its refresh token was used again")
}

func TestAMadeUpRefreshTokenEndsNothing(t *testing.T) {
	s := openSite(t)
	c, other := s.client(), s.client()
	tokens := s.signIn(c)
	for _, madeUp := range []string{tokens.Access, tokens.Access + tokens.Refresh[len(tokens.Access):], "x"} {
		s.want(c.Refresh(madeUp), http.StatusBadRequest, "invalid_grant")
	}
	s.want(other.Refresh(tokens.Refresh), http.StatusBadRequest, "invalid_grant")
	s.want(c.Refresh(tokens.Refresh), http.StatusOK, "")
}

func TestRefreshingNarrowsAndNeverWidens(t *testing.T) {
	s := openSite(t)
	c := s.client()
	id := c.Begin("scope", "agents:*")
	const whole = "agent:support server:docs"
	must(0, s.decide(id, true, "agent:support", "server:docs"))
	tokens := c.Redeem(c.Resume(id).Param("code"))
	s.want(c.Refresh(tokens.Refresh, "scope", "agent:billing"), http.StatusBadRequest, "invalid_scope")
	for asked, want := range map[string]string{
		"": whole, "offline_access": whole, "agents:* offline_access": whole, "server:docs": "server:docs", "agent:support agent:billing": "agent:support",
	} {
		tokens = s.want(c.Refresh(tokens.Refresh, "scope", asked), http.StatusOK, "")
		equal(t, tokens.Scope, want)
		equal(t, strings.Join(oauthwire.Scopes(s.call(tokens.Access, mcpDoor, codes.OK).GetReach()), " "), want)
	}
}

func TestAClientRevokesOnlyItsOwn(t *testing.T) {
	s := openSite(t)
	c, other, minted := s.client(), s.client(), s.mint().GetSecret()
	revoke := func(by *signintest.Client, token string) {
		s.want(by.Post(oauthwire.RevokePath, url.Values{"token": {token}}), http.StatusOK, "")
	}
	first := s.signIn(c)
	for _, token := range []string{first.Access, first.Refresh, minted, "unknown"} {
		revoke(other, token)
	}
	s.call(first.Access, mcpDoor, codes.OK)
	s.call(minted, mcpDoor, codes.OK)

	revoke(c, first.Access)
	s.call(first.Access, mcpDoor, codes.Unauthenticated)
	second := s.want(c.Refresh(first.Refresh), http.StatusOK, "")
	revoke(c, second.Refresh)
	s.call(second.Access, mcpDoor, codes.Unauthenticated)
	s.want(c.Refresh(second.Refresh), http.StatusBadRequest, "invalid_grant")
}
