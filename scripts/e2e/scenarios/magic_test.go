package scenarios

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const (
	credentialLink = "magic_link_request_credential"
	tokenLink      = "magic_link_mint_access_token"
)

// magicLink has the assistant call a tool, and returns the path of the link in its reply.
func (w *world) magicLink(tool, arguments string) string {
	w.t.Helper()
	reply := w.Must("ask", "--thread", "links", call(tool, arguments))
	contains(w.t, reply, w.URL+"/link/")
	return regexp.MustCompile(`/link/\w+`).FindString(reply)
}

// neverTold fails if a secret reached the model, the thread, a log or the audit trail.
func (w *world) neverTold(secret string) {
	w.t.Helper()
	w.Must("ask", "--thread", "links", "done")
	equal(w.t, strings.Contains(fmt.Sprint(w.model.Requests())+w.Must("threads", "show", "links"), secret), false)
	nowhereInLogs(w.t, w.Stack, secret)
}

func TestAMagicLinkTakesACredential(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		const value = "hunter2-hunter2"
		w := start(t, options{mode: mode, config: `approvals: {webhook: {secret: "${vault:HOOK}"}}`})
		admin, member, preview := dashboardtest.Admin(t, w.Stack), dashboardtest.Member(t, w.Stack, "lead", "assistant"), dashboardtest.Anonymous(t, w.Stack)
		form := func(value string) url.Values { return url.Values{"value": {value}} }
		link := w.magicLink(credentialLink, `{"name":"HOOK","reason":"<script>to sign</script>"}`)
		equal(t, preview.Get(link).Location(), "/signin?next="+url.QueryEscape(link))
		preview.Post(link, form("x")).Want(303)
		member.Get(link).Want(403).Lacks("HOOK")
		member.Post(link, form("x")).Want(403)
		admin.Get(link).Want(200, "The agent assistant", "Name HOOK", "no secret of that name", "the approvals webhook", "<script>to sign")
		admin.Submit(link, form(" ")).Want(400, "the link still works")
		admin.Submit(link, form(strings.Repeat("x", 257<<10))).Want(400, "at most 256 KiB")
		equal(t, w.Must("vault", "list", "--json"), "[]")

		admin.Submit(link, form(value)).Want(200, "HOOK is in the vault").Lacks(value)
		admin.Submit(link, form("another")).Want(404)
		admin.Get(link).Want(404, "no longer works")
		equal(t, w.audited("vault.set", 1)[0].Caller, "admin")
		admin.Get(w.magicLink(credentialLink, `{"name":"HOOK"}`)).Want(200, "This replaces the secret")
		contains(t, w.Must("ask", call(credentialLink, `{"name":"two words"}`)), "a secret's name is")
		w.neverTold(value)
	})
}

func TestAMagicLinkShowsOneToken(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := start(t, options{mode: mode, config: doorOpen, agents: map[string]string{"assistant": published("", "grep")}})
		if mode == harness.Split {
			w.Launch(rpc.Auth)
		}
		admin := dashboardtest.Admin(t, w.Stack)
		contains(t, w.Must("ask", call(tokenLink, `{"label":"partner","agents":["nobody"]}`)), `no agent "nobody"`)
		contains(t, w.Must("ask", call(tokenLink, `{"label":"partner","ttl_days":1e300}`)), "a token lives")
		link := w.magicLink(tokenLink, `{"label":"partner","ttl_days":2}`)
		admin.Get(link).Want(200, "Label partner", "Reaches assistant")
		equal(t, w.Must("tokens", "list", "--json"), "[]")

		pages := make([]string, 8)
		var clicks sync.WaitGroup
		for i := range pages {
			clicks.Go(func() { pages[i] = admin.Post(link, nil).Body })
		}
		clicks.Wait()
		tokens := regexp.MustCompile(`parley_[0-9a-f]{16}_\w+`).FindAllString(strings.Join(pages, " "), -1)
		equal(t, len(tokens), 1)
		equal(t, w.audited("token.mint", 1)[0].Caller, "admin")
		equal(t, w.connect(tokens[0]).ask("assistant", "", "hi"), "heard hi")
		w.neverTold(tokens[0])
	})
}
