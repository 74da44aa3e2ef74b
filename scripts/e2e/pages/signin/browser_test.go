//go:build interop

package signin

import (
	"regexp"
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/browser"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
)

func TestInABrowser(t *testing.T) {
	s := start(t)
	b := browser.Start(t, s.URL)
	b.Open(strings.TrimPrefix(s.Must("users", "login-link"), s.URL))
	b.Fill("Name", "admin")
	b.Fill("Password", dashboardtest.Password)
	b.Click("Create and sign in")
	b.WaitFor("Sign out")

	signedIn(t, s)
	b.Open("/account")
	b.Review("account")
	b.Fill("Current password", dashboardtest.Password)
	b.Fill("New password", "another good password")
	b.Click("Change password")
	b.WaitFor("The password is changed")
	if typed := b.Value("New password"); typed != "" {
		t.Errorf("the form still holds %q", typed)
	}
	b.Click("Sign out")
	b.WaitFor("forgotten it?")

	link := func(tool, arguments string) string {
		return regexp.MustCompile(`/link/\w+`).FindString(s.Must("tools", "call", tool, arguments))
	}
	s.Pipe("old", "vault", "set", "GEMINI_API_KEY")
	b.Open(link("magic_link_request_credential", `{"name":"GEMINI_API_KEY","reason":"The key that I have was refused."}`))
	b.Review("signin")
	b.Fill("Name", "admin")
	b.Fill("Password", "another good password")
	b.Click("Sign in")
	b.WaitFor("This replaces the secret")
	b.Review("link-credential")
	b.Fill("Value", "a new value")
	b.Click("Replace the secret")
	b.WaitFor("is in the vault")

	b.Open(link("magic_link_mint_access_token", `{"label":"partner","agents":["assistant"]}`))
	b.Review("link-token")
	b.Click("Make and show the token")
	b.WaitFor("parley_")
	b.Review("link-token-shown")
}
