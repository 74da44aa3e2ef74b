// Package signintest plays the other parties of a sign-in: an OAuth client with
// its browser, and an identity provider.
package signintest

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"github.com/parley-agents/parley/pkg/oauthwire"
)

// Redirect is a client's, unless a test registers others. Nothing follows it.
const Redirect = "https://app.example/callback"

// State goes with every request.
const State = "a b&c=d"

// Client is an application and the browser of whoever connects it.
type Client struct {
	// URL is the deployment's address.
	URL, ID, Secret, Verifier string
	// Browser follows no redirect.
	Browser *http.Client
	t       testing.TB
}

// Answer is a response, with its JSON fields if it has any.
type Answer struct {
	Status int         `json:"-"`
	Header http.Header `json:"-"`
	Body   string      `json:"-"`

	Error     string `json:"error"`
	ClientID  string `json:"client_id"`
	Secret    string `json:"client_secret"`
	Access    string `json:"access_token"`
	Refresh   string `json:"refresh_token"`
	Scope     string `json:"scope"`
	ExpiresIn int    `json:"expires_in"`
}

// Location is where the answer sends the browser.
func (a Answer) Location() string { return a.Header.Get("Location") }

// Param is a parameter of Location.
func (a Answer) Param(name string) string {
	_, query, _ := strings.Cut(a.Location(), "?")
	params, _ := url.ParseQuery(query) // a malformed one is missing
	return params.Get(name)
}

// New returns a client that has not registered.
func New(t testing.TB, site string) *Client {
	jar, _ := cookiejar.New(nil) // it never fails
	return &Client{URL: site, Verifier: oauth2.GenerateVerifier(), t: t, Browser: &http.Client{
		Jar: jar, Transport: &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Registered returns a public client.
func Registered(t testing.TB, site, name string, redirects ...string) *Client {
	t.Helper()
	if len(redirects) == 0 {
		redirects = []string{Redirect}
	}
	c := New(t, site)
	body, _ := json.Marshal(map[string]any{"client_name": name, "redirect_uris": redirects, "token_endpoint_auth_method": "none"})
	if a := c.Register(string(body)); a.Status != http.StatusCreated {
		t.Fatalf("register: %d %s", a.Status, a.Body)
	}
	return c
}

// Register sends a registration, and keeps the id and the secret that it gets.
func (c *Client) Register(body string) Answer {
	a := c.Do(http.MethodPost, oauthwire.RegisterPath, body, "Content-Type", "application/json")
	c.ID, c.Secret = a.ClientID, a.Secret
	return a
}

// AuthorizeURL is a good request's path, with changes as names and values. An empty value removes.
func (c *Client) AuthorizeURL(changes ...string) string {
	return oauthwire.AuthorizePath + "?" + changed(url.Values{
		"response_type": {"code"}, "client_id": {c.ID}, "state": {State},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(c.Verifier)}, "code_challenge_method": {"S256"},
	}, changes)
}

// Authorize opens AuthorizeURL.
func (c *Client) Authorize(changes ...string) Answer { return c.Get(c.AuthorizeURL(changes...)) }

// Begin returns the id of a request that must be accepted.
func (c *Client) Begin(changes ...string) string {
	c.t.Helper()
	a := c.Authorize(changes...)
	if !strings.HasPrefix(a.Location(), oauthwire.ConsentPath) {
		c.t.Fatalf("authorize: %d %s%s", a.Status, a.Location(), a.Body)
	}
	return a.Param(oauthwire.RequestParameter)
}

// Resume goes on with a request.
func (c *Client) Resume(id string) Answer { return c.Get(oauthwire.ResumeURL(id)) }

// Redeem trades a code.
func (c *Client) Redeem(code string, changes ...string) Answer {
	return c.Post(oauthwire.TokenPath, url.Values{"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {c.Verifier}}, changes...)
}

// Refresh trades a refresh token.
func (c *Client) Refresh(token string, changes ...string) Answer {
	return c.Post(oauthwire.TokenPath, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {token}}, changes...)
}

// Post sends a form under the client's id and secret.
func (c *Client) Post(path string, form url.Values, changes ...string) Answer {
	body := changed(form, append([]string{"client_id", c.ID, "client_secret", c.Secret}, changes...))
	return c.Do(http.MethodPost, path, body, "Content-Type", "application/x-www-form-urlencoded")
}

// Get opens a path in the browser.
func (c *Client) Get(path string) Answer { return c.Do(http.MethodGet, path, "") }

// Do makes any request, with headers as names and values. Goroutines may call it.
func (c *Client) Do(method, path, body string, headers ...string) (a Answer) {
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.URL+path, strings.NewReader(body))
	if err != nil {
		c.t.Error(err)
		return a
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	resp, err := c.Browser.Do(req)
	if err != nil {
		c.t.Error(err)
		return a
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body) // what is cut short fails the test's own checks
	_ = json.Unmarshal(data, &a)     // a page has no fields
	a.Status, a.Header, a.Body = resp.StatusCode, resp.Header, string(data)
	return a
}

func changed(params url.Values, changes []string) string {
	for i := 0; i < len(changes); i += 2 {
		params.Set(changes[i], changes[i+1])
	}
	maps.DeleteFunc(params, func(_ string, values []string) bool { return values[0] == "" })
	return params.Encode()
}
