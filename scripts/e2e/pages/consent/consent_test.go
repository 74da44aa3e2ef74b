// Package consent tests the consent page, the waiting page, and the lists of requests and clients.
package consent

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/oauthwire/signintest"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const form = oauthwire.ConsentPath

var shortCode = regexp.MustCompile(`\b[A-Z2-7]{4}-[A-Z2-7]{4}\b`)

func start(t *testing.T, mode harness.Mode) *harness.Stack {
	t.Parallel()
	s := harness.New(t, mode)
	s.UseTool(nil)
	s.Write("config.yaml", "models: {default: \"offline:echo\"}\nexternal_access: {mcp: {enabled: true}, servers: [fake]}")
	for _, name := range []string{"support", "billing"} {
		s.Write("agents/"+name+"/agent.json5", `{external_access: {mcp: true, description: "Answers"}}`)
	}
	return s.Start()
}

// beginAs begins a request in a person's own browser.
func beginAs(person *dashboardtest.Client, c *signintest.Client, changes ...string) (id string) {
	begun := c.Authorize(changes...)
	cookie, _, _ := strings.Cut(begun.Header.Get("Set-Cookie"), ";")
	person.Header.Set("Cookie", cookie)
	return begun.Param(oauthwire.RequestParameter)
}

func decision(id, decision string, agents ...string) url.Values {
	return url.Values{oauthwire.RequestParameter: {id}, "decision": {decision}, "agent": agents}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnAdministratorGrantsWhatTheyTick(t *testing.T) {
	s := start(t, harness.Single)
	admin, c := dashboardtest.Admin(t, s), signintest.Registered(t, s.URL, `Desk <img src=x>`)
	id := beginAs(admin, c, "scope", "agent:support agent:assistant agent:<b>")
	page := admin.Get(oauthwire.ConsentURL(id)).Want(http.StatusOK, "Desk img src x", "app.example", "<b>, assistant, support", "billing", "fake").
		Lacks("<img", "Another browser")
	equal(t, strings.Contains(page.Body, "<b>"), false)
	equal(t, page.Form(form).Encode(), "agent=support&request="+id)
	if policy := page.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "form-action") {
		t.Error(policy)
	}

	admin.Post(form, decision(id, "allow")).Want(http.StatusUnprocessableEntity, "at least one")
	refused := admin.Post(form, decision(id, "allow", "billing", "assistant")).Want(http.StatusUnprocessableEntity, "not published")
	ticks := refused.Form(form)
	ticks.Set("decision", "allow")
	ticks.Set("server", "fake")
	admin.Post(form, ticks).Want(http.StatusSeeOther) // a double click
	back := admin.Get(admin.Post(form, ticks).Want(http.StatusSeeOther).Location()).Want(http.StatusSeeOther)
	equal(t, c.Redeem(signintest.Answer{Header: back.Header}.Param("code")).Scope, "agent:billing server:fake")

	admin.Get("/config/external").Want(http.StatusOK, "OAuth clients", c.ID)
	admin.Submit("/clients/forget", url.Values{"id": {c.ID}}).Want(http.StatusNoContent)
	admin.Get("/config/external").Want(http.StatusOK, "No application has signed in")
	equal(t, s.Must("tokens", "list", "--json"), "[]")
}

func TestAPartnerWaitsForTheInbox(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		s := start(t, mode)
		admin, partner, c := dashboardtest.Admin(t, s), dashboardtest.Anonymous(t, s), signintest.Registered(t, s.URL, "Desk")
		inbox := admin.Events("/events?topic=consents")
		var id string
		// Between processes, the first request may come before the page's subscription.
		harness.Eventually(t, "the inbox hears of a request", func() bool {
			id = beginAs(partner, c)
			event, _ := inbox.Next()
			return event.Name == "changed" && event.Data == "consents"
		})
		here, state := oauthwire.ConsentURL(id), form+"/state?request="+id
		code := shortCode.FindString(partner.Get(here).Want(http.StatusOK, "Waiting for an administrator").Lacks("billing", "Allow").Text())
		partner.Get(state).Want(http.StatusNoContent)
		admin.Get("/approvals").Want(http.StatusOK, code+" Desk app.example")

		ticks := admin.Get(here).Want(http.StatusOK, "Another browser", code).Form(form)
		ticks.Set("decision", "allow")
		admin.Get(admin.Post(form, ticks).Location()).Want(http.StatusOK, "Allowed")
		admin.Get(oauthwire.ResumeURL(id)).Want(http.StatusBadRequest)
		admin.Get("/approvals").Lacks(code)
		partner.Get(state).Want(http.StatusOK)
		equal(t, partner.Get(here).Location(), oauthwire.ResumeURL(id))
		equal(t, c.Redeem(c.Resume(id).Param("code")).Scope, "agent:billing agent:support")
	})
}

func TestARequestThatOthersHideIsFoundByItsCode(t *testing.T) {
	s := start(t, harness.Single)
	admin, partner, c := dashboardtest.Admin(t, s), dashboardtest.Anonymous(t, s), signintest.Registered(t, s.URL, "Desk")
	id := beginAs(partner, c)
	code := shortCode.FindString(partner.Get(oauthwire.ConsentURL(id)).Text())
	for range 20 {
		c.Begin()
	}
	admin.Get("/approvals").Want(http.StatusOK, "Find one of 1 more by its code").Lacks(code)
	found := admin.Get(oauthwire.ConsentURL(strings.ToLower(code))).Want(http.StatusOK, code, "whoever is there gets the access")
	equal(t, found.Form(form).Get(oauthwire.RequestParameter), id)
	partner.Get(oauthwire.ConsentURL(code)).Want(http.StatusNotFound)
}

func TestOnItsOwnListenerTheDashboardOnlyDecides(t *testing.T) {
	s, private := start(t, harness.Single), harness.FreeAddress(t)
	admin, c := dashboardtest.Admin(t, s), signintest.Registered(t, s.URL, "Desk")
	s.Write("config.yaml", "external_access: {mcp: {enabled: true}}\ndashboard: {listen: '"+private+"'}")
	harness.Eventually(t, "the dashboard has moved", func() bool { return strings.Contains(s.Must("status"), private) })
	admin.URL = "http://" + private
	id := beginAs(admin, c)
	admin.Get(admin.Post(form, decision(id, "allow", "support")).Location()).Want(http.StatusOK, "Allowed")
	equal(t, c.Redeem(c.Resume(id).Param("code")).Scope, "agent:support")
}

func TestConsentCannotBeForged(t *testing.T) {
	s := start(t, harness.Single)
	admin, member, stranger := dashboardtest.Admin(t, s), dashboardtest.Member(t, s, "support-lead", "support"), dashboardtest.Anonymous(t, s)
	c := signintest.Registered(t, s.URL, "Desk")
	id := beginAs(member, c)
	allow := decision(id, "allow", "support")

	stranger.Get(oauthwire.ConsentURL(id)).Want(http.StatusNotFound).Lacks("Desk")
	equal(t, stranger.Post(form, allow).Location(), "/signin")
	member.Get(oauthwire.ConsentURL(id)).Want(http.StatusOK, "Waiting for an administrator")
	member.Get("/approvals").Want(http.StatusOK).Lacks("Desk")
	member.Post(form, allow).Want(http.StatusForbidden)
	for _, site := range []string{"cross-site", "same-site"} {
		admin.Do(http.MethodPost, form, allow, http.Header{"Sec-Fetch-Site": {site}, "Origin": {"http://127.0.0.1:1"}}).Want(http.StatusForbidden)
	}
	admin.Get(form + "?" + allow.Encode()).Want(http.StatusOK)
	equal(t, c.Resume(id).Location(), oauthwire.ConsentURL(id))

	admin.Submit(form, decision(id, "decline")).Want(http.StatusNoContent)
	admin.Post(form, allow).Want(http.StatusConflict, "decided already")
	equal(t, c.Resume(id).Param("error"), "access_denied")
}
