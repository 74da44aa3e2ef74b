package mcpoauth_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/mcpoauth"
	"github.com/parley-agents/parley/pkg/mcpoauth/oauthtest"
)

const callback = "http://127.0.0.1:1/callback"

// fixture is a protected server that echoes, and a store for any number of replicas.
type fixture struct {
	*oauthtest.Provider
	t        *testing.T
	store    oauthtest.Store
	settings *config.OAuth
	masked   sync.Map
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t}
	f.Provider = oauthtest.NewProvider(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, ok := f.masked.Load(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")); !ok {
			t.Error("a token was used before it was masked")
		}
		_, _ = io.Copy(w, r.Body)
	}))
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) replica() *mcpoauth.Client {
	c, err := mcpoauth.New(mcpoauth.Config{ServerURL: f.URL, Store: &f.store, Settings: f.settings, OnSecret: func(s string) { f.masked.Store(s, true) }})
	f.check(err)
	f.t.Cleanup(c.CloseIdleConnections)
	return c
}

// consent returns what was asked of the provider, and where it sent the browser.
func (f *fixture) consent() (asked url.Values, redirected string) {
	f.t.Helper()
	link, err := f.replica().Begin(f.t.Context(), callback)
	f.check(err)
	redirected, err = oauthtest.Browse(f.t.Context(), link)
	f.check(err)
	u, err := url.Parse(link)
	f.check(err)
	return u.Query(), redirected
}

// login takes each step on another replica.
func (f *fixture) login() url.Values {
	f.t.Helper()
	asked, redirected := f.consent()
	f.check(f.replica().Finish(f.t.Context(), redirected))
	return asked
}

func post(ctx context.Context, c *mcpoauth.Client, address string) error {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader("hello"))
	resp, err := c.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); string(body) != "hello" {
		return fmt.Errorf("%s: %q", resp.Status, body)
	}
	return nil
}

func (f *fixture) use(c *mcpoauth.Client) error { return post(f.t.Context(), c, f.URL) }

func (f *fixture) wantLogin(err error) {
	f.t.Helper()
	if !errors.Is(err, mcpoauth.ErrNeedsLogin) || !errors.Is(err, mcpclient.ErrNotSent) {
		f.t.Fatalf("got %v, want a request to sign in", err)
	}
}

func (f *fixture) wantRefreshes(n int32) {
	f.t.Helper()
	if got := f.Refreshes.Load(); got != n {
		f.t.Fatalf("%d refreshes, want %d", got, n)
	}
}

func TestSignInAndOut(t *testing.T) {
	f := newFixture(t)
	c := f.replica()
	f.wantLogin(f.use(c))
	if asked := f.login(); asked.Get("resource") != f.URL || asked.Get("scope") != "read" {
		t.Errorf("asked %v", asked)
	}
	f.check(f.use(c))
	f.check(f.replica().Logout(t.Context()))
	f.wantLogin(f.use(c))
	if in, err := c.SignedIn(t.Context()); in || err != nil {
		t.Errorf("signed in: %v, %v", in, err)
	}
}

func TestAPastedRedirect(t *testing.T) {
	f := newFixture(t)
	_, old := f.consent()
	_, redirected := f.consent()
	for _, wrong := range []string{"", "a code", old, callback + "?code=x"} {
		if err := f.replica().Finish(t.Context(), wrong); !errors.Is(err, mcpoauth.ErrWrongRedirect) {
			t.Errorf("%q: %v", wrong, err)
		}
	}
	f.check(f.replica().Finish(t.Context(), " '"+redirected[7:40]+"\r\n"+redirected[40:]+"#'\n"))
	if err := f.replica().Finish(t.Context(), redirected); !errors.Is(err, mcpoauth.ErrWrongRedirect) {
		t.Errorf("a second time: %v", err)
	}
	f.check(f.use(f.replica()))
}

func TestAnAnswerThatIsNotAGrant(t *testing.T) {
	f := newFixture(t)
	for edit, want := range map[[2]string]string{
		{"iss=", "iss=x"}: "issuer", {"iss=", "x="}: "issuer", {"code=", "error=access_denied&x="}: "access_denied", {"code=", "x="}: "no code",
	} {
		_, redirected := f.consent()
		if err := f.replica().Finish(t.Context(), strings.Replace(redirected, edit[0], edit[1], 1)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: %v", edit, err)
		}
	}
	f.wantLogin(f.use(f.replica()))
}

func TestConfiguredProvider(t *testing.T) {
	f := newFixture(t)
	base := strings.TrimSuffix(f.URL, "/mcp")
	f.settings = &config.OAuth{
		ClientID: "mine", ClientSecret: "hush-hush", Scopes: []string{"read", "more"}, OmitResource: true,
		AuthorizationURL: base + "/authorize?tenant=a", TokenURL: base + "/token",
	}
	if asked := f.login(); asked.Has("resource") || asked.Get("client_id") != "mine" || asked.Get("scope") != "more read" || asked.Get("tenant") != "a" {
		t.Errorf("asked %v", asked)
	}
	f.Expire()
	f.check(f.use(f.replica()))
	if stored, _, _ := f.store.Load(t.Context()); strings.Contains(string(stored), "hush-hush") {
		t.Error("the configured secret was copied to the store")
	}
}

func TestOneRefreshAcrossReplicas(t *testing.T) {
	f := newFixture(t)
	f.login()
	replicas := []*mcpoauth.Client{f.replica(), f.replica(), f.replica()}
	for round := range int32(3) {
		f.Expire()
		var callers sync.WaitGroup
		for i := range 30 {
			callers.Go(func() {
				if err := f.use(replicas[i%len(replicas)]); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		f.wantRefreshes(round + 1)
	}
}

func TestATokenIsRefreshedWhenItIsDue(t *testing.T) {
	f := newFixture(t)
	f.Lifetime.Store(-1)
	f.login()
	f.Lifetime.Store(3600)
	c := f.replica()
	f.Outage.Store(true)
	f.check(f.use(c))
	f.Outage.Store(false)
	f.check(f.use(c))
	f.check(f.use(c))
	f.wantRefreshes(2)
}

func TestAPassingFailureKeepsTheCredential(t *testing.T) {
	f := newFixture(t)
	f.login()
	f.Expire()
	for _, broken := range []*atomic.Bool{&f.Outage, &f.store.Down} {
		broken.Store(true)
		if err := f.use(f.replica()); !errors.Is(err, mcpclient.ErrNotSent) || errors.Is(err, mcpoauth.ErrNeedsLogin) {
			t.Errorf("got %v", err)
		}
		broken.Store(false)
	}
	f.check(f.use(f.replica()))
}

func TestARotatedTokenSurvivesItsCaller(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	f.OnRefresh = cancel
	f.login()
	f.Expire()
	_ = post(ctx, f.replica(), f.URL)
	f.check(f.use(f.replica()))
	f.wantRefreshes(1)
}

func TestARotatedTokenSurvivesTheStore(t *testing.T) {
	f := newFixture(t)
	f.OnRefresh = sync.OnceFunc(func() { f.store.Down.Store(true) })
	f.login()
	f.Expire()
	c := f.replica()
	f.check(f.use(c))
	f.store.Down.Store(false)
	f.check(f.use(c))
	f.check(f.use(f.replica()))
	f.wantRefreshes(1)
}

func TestLogoutBeatsARefresh(t *testing.T) {
	f := newFixture(t)
	// A provider that is not discovered is not asked to revoke, so the refresh succeeds.
	base := strings.TrimSuffix(f.URL, "/mcp")
	f.settings = &config.OAuth{ClientID: "a", AuthorizationURL: base + "/authorize", TokenURL: base + "/token"}
	other := f.replica()
	f.OnRefresh = func() { _ = other.Logout(t.Context()) }
	f.login()
	f.Expire()
	c := f.replica()
	_ = f.use(c)
	f.wantRefreshes(1)
	f.wantLogin(f.use(c))
}

func TestADeadGrantIsTriedOnce(t *testing.T) {
	f := newFixture(t)
	f.login()
	f.Revoke()
	f.wantLogin(f.use(f.replica()))
	f.wantLogin(f.use(f.replica()))
	f.wantRefreshes(1)
	f.login()
	f.check(f.use(f.replica()))
}

func TestStepUpKeepsTheOldScopes(t *testing.T) {
	f := newFixture(t)
	f.login()
	f.Require("write")
	c := f.replica()
	f.wantLogin(f.use(c))
	if scope := f.login().Get("scope"); scope != "read write" {
		t.Errorf("asked for %q", scope)
	}
	f.check(f.use(c))
}

func TestATokenIsBoundToItsServer(t *testing.T) {
	f := newFixture(t)
	f.login()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("another server got the token")
		}
		_, _ = io.Copy(w, r.Body)
	}))
	defer other.Close()
	f.check(post(t.Context(), f.replica(), other.URL))
	f.URL = other.URL
	f.check(f.use(f.replica()))
}

func TestACallRunsOnceAcrossARefresh(t *testing.T) {
	t.Parallel()
	var runs atomic.Int32
	server := mcp.NewServer(&mcp.Implementation{Name: "sdk"}, nil)
	server.AddTool(&mcp.Tool{Name: "t", InputSchema: map[string]any{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		runs.Add(1)
		return &mcp.CallToolResult{}, nil
	})
	f := &fixture{t: t, Provider: oauthtest.NewProvider(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))}
	remote := mcpclient.Remote{URL: f.URL, Transport: f.replica()}
	_, err := mcpclient.Dial(t.Context(), remote, mcpclient.Options{})
	f.wantLogin(err)
	f.login()
	s, err := mcpclient.Dial(t.Context(), remote, mcpclient.Options{})
	f.check(err)
	defer s.Close()
	f.Expire()
	_, err = s.Call(t.Context(), mcpclient.Call{Tool: "t"})
	f.check(err)
	f.Revoke()
	_, err = s.Call(t.Context(), mcpclient.Call{Tool: "t"})
	if f.wantLogin(err); runs.Load() != 1 {
		t.Errorf("the tool ran %d times", runs.Load())
	}
}
