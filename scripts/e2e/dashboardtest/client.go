// Package dashboardtest uses the dashboard of a real stack over HTTP, as a
// browser would that follows no redirect and runs no script.
package dashboardtest

import (
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// Password is that of everyone whom Admin and Member add.
const Password = "correct horse battery"

// Client is one browser.
type Client struct {
	// URL is the dashboard's address.
	URL string
	// Name is who is signed in, and Cookie their credential.
	Name   string
	Cookie *http.Cookie
	// Header goes with every request.
	Header http.Header
	t      testing.TB
}

// Anonymous is a browser in which nobody has signed in.
func Anonymous(t testing.TB, s *harness.Stack) *Client {
	return &Client{URL: s.URL, Header: http.Header{}, t: t}
}

// Admin adds the administrator "admin", and signs them in.
func Admin(t testing.TB, s *harness.Stack) *Client {
	t.Helper()
	return Add(t, s, &authv1.AddUserRequest{Name: "admin", Role: callerv1.Role_ROLE_ADMIN})
}

// Member adds a member who has the agents, and signs them in.
func Member(t testing.TB, s *harness.Stack, name string, agents ...string) *Client {
	t.Helper()
	return Add(t, s, &authv1.AddUserRequest{Name: name, Role: callerv1.Role_ROLE_MEMBER, Agents: agents})
}

// Add adds a person, and signs them in by their login link.
func Add(t testing.TB, s *harness.Stack, person *authv1.AddUserRequest) *Client {
	t.Helper()
	added, err := authv1.NewPeopleServiceClient(s.Dial()).AddUser(t.Context(), person)
	if err != nil {
		t.Fatal(err)
	}
	c := Anonymous(t, s)
	c.Name = person.GetName()
	if page := c.Post(added.GetLink().GetPath(), url.Values{"password": {Password}}); c.Cookie == nil {
		t.Fatalf("the login link set no cookie: %d %s", page.Status, page.Text())
	}
	return c
}

// Get asks for a page.
func (c *Client) Get(path string) *Page {
	c.t.Helper()
	return c.Do(http.MethodGet, path, nil, nil)
}

// Post sends a form as a browser does without htmx: success is a 303 or a page.
func (c *Client) Post(path string, form url.Values) *Page {
	c.t.Helper()
	return c.Do(http.MethodPost, path, form, nil)
}

// Submit sends a form as htmx does: success is a 204 or a fragment, and an error is plain text.
func (c *Client) Submit(path string, form url.Values) *Page {
	c.t.Helper()
	return c.Do(http.MethodPost, path, form, http.Header{"Hx-Request": {"true"}})
}

// Do makes any request, and keeps a cookie that the answer sets.
func (c *Client) Do(method, path string, form url.Values, header http.Header) *Page {
	c.t.Helper()
	resp := c.open(method, path, form, header)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		c.t.Fatalf("%s %s: %v", method, path, err)
	}
	for _, cookie := range resp.Cookies() {
		if c.Cookie = cookie; cookie.MaxAge < 0 {
			c.Cookie = nil
		}
	}
	return &Page{Status: resp.StatusCode, Header: resp.Header, Body: string(body), request: method + " " + path, t: c.t}
}

func (c *Client) open(method, path string, form url.Values, header http.Header) *http.Response {
	c.t.Helper()
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.URL+path, strings.NewReader(form.Encode()))
	if err != nil {
		c.t.Fatal(err)
	}
	if method == http.MethodPost {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		req.Header.Set("Sec-Fetch-Site", "same-origin")
	}
	maps.Copy(req.Header, c.Header)
	maps.Copy(req.Header, header)
	if c.Cookie != nil {
		req.AddCookie(c.Cookie)
	}
	client := http.Client{
		Timeout: harness.Patience, Transport: &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Do(req)
	if err != nil {
		c.t.Fatalf("%s %s: %v", method, path, err)
	}
	return resp
}
