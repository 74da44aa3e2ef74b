// Package signin tests the pages for signing in, one's account and magic links.
package signin

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func start(t *testing.T) *harness.Stack {
	t.Parallel()
	return harness.New(t, harness.Single).Start()
}

func credentials(name, password string) url.Values {
	return url.Values{"name": {name}, "password": {password}}
}

func signedIn(t *testing.T, s *harness.Stack) *dashboardtest.Client {
	c := dashboardtest.Anonymous(t, s)
	c.Post("/signin", credentials("admin", dashboardtest.Password)).Want(303)
	return c
}

func TestSignInLeadsOnlyWithinTheSite(t *testing.T) {
	s := start(t)
	dashboardtest.Admin(t, s)
	for next, want := range map[string]string{"/account?a=b&c": "/account?a=b&c", "//other.example": "/", `/\other.example`: "/", "https://other.example": "/"} {
		c, address := dashboardtest.Anonymous(t, s), "/signin?next="+url.QueryEscape(next)
		if page := c.Get(address).Want(200); want != "/" {
			page.Form(address)
		}
		if sent, again := c.Post(address, credentials("admin", dashboardtest.Password)).Location(), c.Get(address).Location(); sent != want || again != want {
			t.Errorf("next=%s leads to %q, and once signed in to %q", next, sent, again)
		}
		if !c.Cookie.HttpOnly || c.Cookie.SameSite != http.SameSiteLaxMode || c.Cookie.Expires.IsZero() {
			t.Errorf("cookie = %v", c.Cookie)
		}
	}
}

func TestARefusedFormKeepsTheNameAndNotThePassword(t *testing.T) {
	s := start(t)
	c, link := dashboardtest.Anonymous(t, s), strings.TrimPrefix(s.Must("users", "login-link"), s.URL)
	const name = `"><b>admin`
	keeps := func(page *dashboardtest.Page, action string) {
		t.Helper()
		if form := page.Lacks("qwerty").Form(action); form.Get("name") != name || c.Cookie != nil {
			t.Errorf("%s: form %v, cookie %v", action, form, c.Cookie)
		}
	}
	keeps(c.Post(link, credentials(name, "qwerty")).Want(400, "10 to 256 characters"), link)
	keeps(c.Post(link, credentials(name, "a longer qwerty")).Want(400, "will not do"), link)
	for range 5 {
		keeps(c.Post("/signin", credentials(name, "qwerty")).Want(401, "The name or the password is wrong."), "/signin")
	}
	// A minute forgives one failure, and a slow machine may have seen it pass.
	harness.Eventually(t, "the guesses are throttled", func() bool {
		page := c.Post("/signin", credentials(name, "qwerty"))
		keeps(page, "/signin")
		return page.Status == http.StatusTooManyRequests && strings.Contains(page.Text(), "try again in")
	})
	c.Post(link, credentials("admin", dashboardtest.Password)).Want(303)
}

func TestSigningOutEndsTheCookieItself(t *testing.T) {
	s := start(t)
	admin := dashboardtest.Admin(t, s)
	copied := *admin
	admin.Get("/signout")
	copied.Get("/account").Want(200)
	if admin.Post("/signout", nil).Location() != "/signin" || admin.Cookie != nil {
		t.Errorf("cookie = %v", admin.Cookie)
	}
	copied.Get("/account").Want(303)
}

func TestTheAccountPageEndsOtherSignIns(t *testing.T) {
	s := start(t)
	here, lost := dashboardtest.Admin(t, s), signedIn(t, s)
	revoke := regexp.MustCompile(`/account/sessions/\w+/revoke`).FindString(here.Get("/account").Want(200, "This browser", "127.0.0.1").Body)
	dashboardtest.Member(t, s, "lead").Submit(revoke, nil).Want(404)
	here.Submit(revoke, nil).Want(204)
	lost.Get("/account").Want(303)

	other := signedIn(t, s)
	here.Submit("/account/password", url.Values{"current": {"not the password"}, "password": {"another good password"}}).Want(400, "current password is wrong")
	other.Get("/account").Want(200)
	here.Submit("/account/password", url.Values{"current": {dashboardtest.Password}, "password": {"another good password"}}).Want(204)
	here.Get("/account").Want(200)
	other.Get("/account").Want(303)
	other.Post("/signin", credentials("admin", "another good password")).Want(303)
}
