package auth_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/oauthwire/signintest"
	"github.com/parley-agents/parley/pkg/rpc"
)

func TestRedirectsMatchLetterForLetter(t *testing.T) {
	s := openSite(t)
	c := s.client(signintest.Redirect, "http://localhost/cb", "http://127.0.0.1:8000/cb", "http://[::1]/cb", "cursor://app/cb")
	for _, good := range []string{signintest.Redirect, "http://localhost:5555/cb", "http://127.0.0.1:1/cb", "http://127.0.0.1/cb", "http://[::1]:9/cb", "cursor://app/cb"} {
		id := c.Begin("redirect_uri", good)
		must(0, s.decide(id, true, "agents:*"))
		to, _, _ := strings.Cut(c.Resume(id).Location(), "?")
		equal(t, to, good)
	}
	for _, trick := range []string{
		"", signintest.Redirect + "/", signintest.Redirect + "/../x", signintest.Redirect + "?next=x", signintest.Redirect + "#x",
		"https://app.example:8443/callback", "https://APP.example/callback", "http://app.example/callback", "https://app.example.other.example/callback",
		"https://app.example@other.example/callback", "http://localhost:80@other.example/cb", "http://localhost.other.example/cb",
		`http://localhost:1\@other.example/cb`, "http://localhost:1/cb/x", "https://localhost:1/cb", "cursor://app:1/cb", "//app.example/callback",
	} {
		if a := c.Authorize("redirect_uri", trick); a.Status != http.StatusBadRequest || a.Location() != "" {
			t.Errorf("%s: %d %s", trick, a.Status, a.Location())
		}
	}
	equal(t, c.Get(c.AuthorizeURL("redirect_uri", signintest.Redirect)+"&redirect_uri=https://other.example").Status, http.StatusBadRequest)
}

func TestUnsafeRedirectsAreNotRegistered(t *testing.T) {
	s := openSite(t)
	for _, address := range []string{
		"javascript:void(0)", "JavaScript:void(0)", " javascript:void(0)", "data:text/html,x", "file:///x", "http://app.example/cb", "https://app.example/cb#",
		"https://*.app.example/cb", "https://user@app.example/cb", "https://аpp.example/cb", "https://%D0%B0pp.example/cb", "https:app.example", "/cb",
		"https://app.example/cb?code=1", "https://app.example/" + strings.Repeat("x", 512),
	} {
		equal(t, signintest.New(t, s.url).Register(fmt.Sprintf(`{"redirect_uris":[%q]}`, address)).Error, "invalid_redirect_uri")
	}
	equal(t, len(s.clients()), 0)
}

func TestErrorsMakeNoOpenRedirector(t *testing.T) {
	s := openSite(t)
	c := s.client()
	equal(t, s.want(c.Authorize("response_type", "token"), http.StatusBadRequest, "").Location(), "")
	equal(t, s.want(c.Authorize("client_id", "unknown", "redirect_uri", signintest.Redirect), http.StatusBadRequest, "").Location(), "")
	s.signIn(c)
	equal(t, c.Authorize("response_type", "token").Param("error"), "unsupported_response_type")
}

func TestOnlyTheBrowserThatBeganGetsTheCode(t *testing.T) {
	s := openSite(t)
	c, stranger := s.client(), s.client()
	id := c.Begin()
	stranger.Begin()
	equal(t, c.Resume(id).Location(), oauthwire.ConsentURL(id))

	dashboard := authv1.NewOAuthServiceClient(s.Deps[rpc.Dashboard].RPC.Conn(rpc.Auth))
	_, err := dashboard.GetConsent(t.Context(), &authv1.GetConsentRequest{Id: id})
	equal(t, status.Code(err), codes.NotFound)
	_, err = dashboard.DecideConsent(t.Context(), &authv1.DecideConsentRequest{Id: id, Allow: true, Reach: oauthwire.Reach([]string{"agents:*"})})
	equal(t, status.Code(err), codes.PermissionDenied)

	must(0, s.decide(id, true, "agent:support"))
	s.want(stranger.Resume(id), http.StatusBadRequest, "")
	s.want(stranger.Do(http.MethodGet, oauthwire.ResumeURL(id), "", "Cookie", oauthwire.Cookie(id)+"="), http.StatusBadRequest, "")
	lost, code := c.Resume(id).Param("code"), c.Resume(id).Param("code")
	s.want(c.Redeem(lost), http.StatusBadRequest, "invalid_grant")
	s.want(c.Redeem(code), http.StatusOK, "")
	s.want(c.Resume(id), http.StatusBadRequest, "")
	must(0, s.revoke(id))
	s.want(c.Resume(id), http.StatusBadRequest, "")
}

func TestADecisionIsMadeOnceAndGrantsOnlyWhatIsPublished(t *testing.T) {
	s := openSite(t)
	c := s.client()
	for resource, want := range map[string]string{public + mcpDoor: "agents:* agent:billing agent:support server:docs", public + supportDoor: "agent:support"} {
		id := c.Begin("resource", resource)
		request := must(s.oauth.GetConsent(t.Context(), &authv1.GetConsentRequest{Caller: caller.Owner(), Id: id}))
		equal(t, strings.Join(oauthwire.Scopes(request.GetOffered()), " "), want)
		for _, scope := range []string{"", "agent:assistant", "server:private"} {
			equal(t, status.Code(s.decide(id, true, scope)), codes.InvalidArgument)
		}
		must(0, s.decide(strings.ToLower(request.GetConsent().GetShortCode()), false))
		equal(t, status.Code(s.decide(id, true, "agent:support")), codes.FailedPrecondition)
	}
	late := c.Begin()
	equal(t, len(s.waiting()), 1)
	s.pass(30 * time.Minute)
	equal(t, len(s.waiting()), 0)
	equal(t, status.Code(s.decide(late, true, "agent:support")), codes.NotFound)
}

func TestARequestOutlastsACrowdFromElsewhere(t *testing.T) {
	s := openSite(t)
	partner, crowd := s.client(), s.client(append(slices.Repeat([]string{"https://app.example/" + strings.Repeat("x", 490)}, 9), signintest.Redirect)...)
	crowd.Browser.Jar = nil
	id := partner.Begin()
	var sources sync.WaitGroup
	for source := range 10 {
		sources.Go(func() {
			for range 120 {
				a := crowd.Do(http.MethodGet, crowd.AuthorizeURL("redirect_uri", signintest.Redirect), "", "From", fmt.Sprint("198.51.100.", source))
				equal(t, a.Status, http.StatusSeeOther)
			}
		})
	}
	sources.Wait()
	if size := proto.Size(&authv1.ListConsentsResponse{Consents: s.waiting()}); size > 1<<20 {
		t.Errorf("the list has %d bytes", size)
	}
	must(0, s.decide(id, true, "agent:support"))
	s.want(partner.Redeem(partner.Resume(id).Param("code")), http.StatusOK, "")
}

func TestAChosenNamePassesForNoOther(t *testing.T) {
	s := openSite(t)
	minted := s.verify(s.mint().GetSecret(), codes.OK)
	seen := map[string]bool{minted.GetLabel(): true, minted.GetPrincipal(): true}
	for _, name := range []string{"ci", "ci", "\u202eci\u3164\n", "ci::#"} {
		who := s.call(s.signIn(signintest.Registered(t, s.url, name)).Access, mcpDoor, codes.OK)
		if shown, _, _ := strings.Cut(who.GetLabel(), "#"); shown != "ci" || seen[who.GetLabel()] || seen[who.GetPrincipal()] {
			t.Errorf("%q became %v", name, who)
		}
		seen[who.GetLabel()], seen[who.GetPrincipal()] = true, true
	}
}
