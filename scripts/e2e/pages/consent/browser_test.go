//go:build interop

package consent

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/parley-agents/parley/pkg/oauthwire/signintest"
	"github.com/parley-agents/parley/scripts/e2e/browser"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestInTwoBrowsers(t *testing.T) {
	s := start(t, harness.Single)
	application := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<!doctype html><output>%s%s</output>", r.FormValue("code"), r.FormValue("error"))
	}))
	defer application.Close()
	c := signintest.Registered(t, s.URL, "Support desk", application.URL+"/callback")
	admin, partner := browser.StartAs(t, dashboardtest.Admin(t, s)), browser.Start(t, s.URL)

	admin.Open(c.AuthorizeURL())
	admin.Review("consent")
	admin.Click("Decline")
	equal(t, admin.Text("output"), "access_denied")

	admin.Open("/approvals")
	partner.Open(c.AuthorizeURL("scope", "agent:support server:fake"))
	partner.Review("consent-waiting")
	admin.WaitFor(partner.Text(".short-code"))
	admin.Review("consent-inbox")
	admin.Click("Review")
	admin.WaitFor("Another browser")
	admin.Review("consent-other")
	admin.Click("Every published agent")
	admin.Click("Allow")
	admin.WaitFor("goes on by itself")
	equal(t, c.Redeem(partner.Text("output")).Scope, "agents:* server:fake")

	admin.Open("/config/external")
	admin.Review("consent-clients")
	admin.Click("Forget")
	admin.WaitFor("stops working at once")
	admin.Click("Forget")
	admin.WaitFor("No application has signed in")
}
