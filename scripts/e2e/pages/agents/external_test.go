package agents

import (
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func find(t *testing.T, page *dashboardtest.Page, pattern string) []string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(html.UnescapeString(page.Body))
	if match == nil {
		t.Fatalf("no %s in %s", pattern, page.Body)
	}
	return match[1:]
}

func secretOn(t *testing.T, page *dashboardtest.Page) string {
	t.Helper()
	return find(t, page, `(?s)data-secret.*?<pre[^>]*>(.*?)</pre>`)[0]
}

// sendSnippet does what the page's curl command would, and returns the status.
func sendSnippet(t *testing.T, page *dashboardtest.Page, token string) int {
	t.Helper()
	parts := find(t, page, `(?s)curl '([^']*)'(.*?)-d '([^']*)'`)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, parts[0], strings.NewReader(parts[2]))
	if err != nil {
		t.Fatal(err)
	}
	for _, header := range regexp.MustCompile(`-H '([^:]*): ([^']*)'`).FindAllStringSubmatch(parts[1], -1) {
		req.Header.Set(header[1], strings.Replace(header[2], "YOUR_TOKEN", token, 1))
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); resp.StatusCode == http.StatusOK && !strings.Contains(string(body), "TASK_STATE_COMPLETED") {
		t.Fatalf("the answer is %s", body)
	}
	return resp.StatusCode
}

// No step waits for the last one to take effect: each page must show it at once.
func TestFromANewAgentToARevokedToken(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		r := start(t, mode)
		const external = "/agents/desk/external"
		made := r.Post("/agents", url.Values{"name": {"desk"}, "model": {"offline"}}).Want(http.StatusSeeOther)
		token := secretOn(t, r.Submit("/tokens", url.Values{"for": {"desk"}, "label": {"partner"}}).Want(http.StatusOK, "partner"))
		r.Get(made.Location()).Want(http.StatusOK, "desk")

		r.save(external, "external_access.a2a", "on", "external_access.description", "Helps", "external_access.tools", "read_file")
		r.Get(external).Want(http.StatusOK, "A2A door is closed", "Published, but the door is closed", "that is 1 tool").Lacks(token)
		r.Submit(external+"/door", url.Values{"door": {"a2a"}}).Want(http.StatusOK, "MCP door is closed").Lacks("A2A door is closed")
		page := r.Get(external).Want(http.StatusOK, "Reachable", r.Stack.URL+"/api/mcp", "ask_desk", r.Stack.URL+"/api/a2a/agents/desk")
		if code := sendSnippet(t, page, token); code != http.StatusOK {
			t.Fatalf("the snippet got status %d", code)
		}
		r.checkRemote(token)

		r.Submit("/tokens/revoke", page.Form("/tokens/revoke")).Want(http.StatusOK, "no tokens")
		harness.Eventually(t, "the token is refused", func() bool { return sendSnippet(t, page, token) == http.StatusUnauthorized })
	})
}

// checkRemote makes the published agent a remote agent of support's, and removes it again.
func (r *rig) checkRemote(token string) {
	const remote = support + "/advanced/own"
	r.save(support+"/advanced/_new",
		"name", "own", "url", r.Stack.URL+"/api/a2a/agents/desk", "auth", "bearer", "secret", "wrong", "allow_insecure_http", "on")
	r.Submit(remote+"/check", nil).Want(http.StatusOK, "card", "request failed")
	r.save(remote, "secret", token)
	r.Submit(remote+"/check", nil).Want(http.StatusOK, "let us in").Lacks("failed", token)
	if file := r.file(); strings.Contains(file, token) || !strings.Contains(file, "${vault:REMOTE_SUPPORT_OWN_2}") {
		r.t.Errorf("the file is %s", file)
	}
	r.Submit(remote+"/remove", r.Get(support+"/advanced").Form(remote+"/remove")).Want(http.StatusNoContent)
	r.wantFile()
}

func TestTokensArePagedAndBelongToTheirAgent(t *testing.T) {
	r := start(t, harness.Single)
	r.Submit("/tokens", url.Values{"label": {"x"}}).Want(http.StatusBadRequest, "Choose what the token reaches")
	r.Submit("/tokens", url.Values{"label": {"a:b"}, "for": {"support"}}).Want(http.StatusBadRequest, "label")
	r.Submit("/tokens", url.Values{"label": {"x"}, "for": {"support"}, "days": {"-1"}}).Want(http.StatusBadRequest, "days")
	r.Submit("/tokens", url.Values{"label": {"elsewhere"}, "agent": {"assistant"}}).Want(http.StatusOK)
	r.Submit("/tokens", url.Values{"label": {"fleet-wide"}, "all": {"on"}}).Want(http.StatusOK)
	for i := range 25 {
		r.Submit("/tokens", url.Values{"label": {"holder " + strconv.Itoa(i)}, "for": {"support"}}).Want(http.StatusOK)
	}
	first := r.Get(support+"/external").Want(http.StatusOK, "holder 24", "holder 0", "never").Lacks("fleet-wide")
	next := find(t, first, `href="([^"#]*)#tokens">Next page`)[0]
	r.Get(next).Want(http.StatusOK, "fleet-wide", "every published agent", "First page").Lacks("holder 0", "elsewhere")
}

func TestAReloadNeitherMintsNorShowsAgain(t *testing.T) {
	r := start(t, harness.Single)
	session := r.Cookie
	minted := r.Post("/tokens", url.Values{"for": {"support"}, "label": {"partner"}}).Want(http.StatusSeeOther)
	handOver := r.Cookie
	r.Cookie = session
	shown := r.Do(http.MethodGet, minted.Location(), nil, http.Header{"Cookie": {handOver.Name + "=" + handOver.Value}})
	token := secretOn(t, shown)
	if r.Cookie != nil {
		t.Error("the browser is not told to forget the token")
	}
	r.Cookie = session
	r.Get(minted.Location()).Want(http.StatusOK, "shown once").Lacks(token)
}
