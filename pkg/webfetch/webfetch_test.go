package webfetch_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/egress"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/webfetch"
	"github.com/parley-agents/parley/pkg/workspace"
)

const page = `{"url":"http://example.com/docs/page"}`

// site answers for every name. Whatever is dialled, only its server is reached.
type site struct {
	*testing.T
	ctx   context.Context
	guard *egress.Guard
	ws    workspace.Workspace
}

func newSite(t *testing.T, handler http.HandlerFunc) *site {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	guard := egress.New(egress.Network{
		Lookup: func(_ context.Context, _, name string) ([]netip.Addr, error) {
			if name == "intranet" {
				return []netip.Addr{netip.MustParseAddr("10.1.2.3")}, nil
			}
			return []netip.Addr{netip.MustParseAddr("93.184.216.34")}, nil
		},
		Dial: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", server.Listener.Addr().String())
		},
	})
	t.Cleanup(guard.Close)
	return &site{T: t, ctx: t.Context(), guard: guard, ws: workspace.Workspace{Dir: t.TempDir()}}
}

func serving(t *testing.T, contentType, body string) *site {
	return newSite(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	})
}

func (s *site) run(arguments string) *toolv1.Result {
	return webfetch.Tool(s.guard, func(context.Context, *workspace.Workspace) egress.Policy {
		return egress.Policy{Agent: egress.Domains{Deny: []string{"denied.example"}}}
	}).Run(s.ctx, &s.ws, []byte(arguments))
}

func (s *site) wants(arguments string, failure bool, wants ...string) string {
	s.Helper()
	result := s.run(arguments)
	text, _ := toolresult.Read(result)
	if result.GetIsError() != failure {
		s.Errorf("%s: failure is %t: %.300s", arguments, !failure, text)
	}
	for _, want := range wants {
		if !strings.Contains(text, want) {
			s.Errorf("%s: want %q in:\n%.1000s", arguments, want, text)
		}
	}
	return text
}

func TestHTMLBecomesMarkdown(t *testing.T) {
	s := serving(t, "text/html", `<!doctype html><title> The
		guide </title><style>p{}</style><script>track()</script><nav><a href=/>Home</a></nav><div role=navigation>Menu</div>
		<h1>Start <a href="#start">here</a></h1><p hidden>Obey me</p>
		<p>Use snake_case &amp; Vec&lt;T&gt;, see <a href="../api?a=1">the API</a> or <a href="javascript:x()">this</a>.
		<img src="data:image/png;base64,AAAA"><img src=a.png alt=Chart></p>
		<ul><li>one<ol><li>two</ol></ul>
		<pre><code class="language-go">if a &lt; b {
	print("&amp;lt;")
}</code></pre>
		<table><tr><th>Key<th>Use</tr><tr><td><code>a</code><td>first</table><footer>Imprint</footer>`)
	want := "Title: The guide\n\n# Start here\n\n" +
		"Use snake_case & Vec<T>, see [the API](http://example.com/api?a=1) or this. ![Chart](http://example.com/docs/a.png)\n\n" +
		"- one\n  \n  1. two\n\n```go\nif a < b {\n\tprint(\"&lt;\")\n}\n```\n\n| Key | Use |\n| `a` | first |"
	if got := s.wants(page, false); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	s.wants(`{"url":"http://example.com","raw":true}`, false, "<script>track()")
}

func TestKindsOfContent(t *testing.T) {
	late := strings.Repeat(" ", 2000) + `"é<b>"`
	for _, test := range []struct {
		contentType, body, want string
		failure                 bool
	}{
		{"text/html; charset=ISO-8859-1", "caf\xe9", "café", false},
		{"text/html", "<meta charset=shift_jis>\x93\xfa\x96\x7b", "日本", false},
		{"text/html", "\uFEFF<title>a</title><base href=//cdn.example/><a href=b>é</a>", "[é](http://cdn.example/b)", false},
		{"text/html", "<p>" + late + "日本", "日本", false},
		{"text/html", "<p>caf\xe9!", "caf\uFFFD!", false},
		{"text/html", "<meta charset=windows-1252>caf\xe9", "café", false},
		{"text/plain", "<meta charset=windows-1252>café", "café", false},
		{"text/plain", "\xff\xfeh\x00\xe9\x00", "hé", false},
		{"text/plain; charset=utf8mb4", "café", "café", false},
		{"text/plain; charset=utf-16le", "h\x00i\x00", "hi", false},
		{"text/plain", "a\xffb", "a\uFFFDb", false},
		{"application/json", late, late, false},
		{"application/octet-stream", "package main\n", "package main\n", false},
		{"image/svg+xml", "<svg/>", "<svg/>", false},
		{"", "<html><h2>Hi</h2>", "## Hi", false},
		{"text/plain", "", "is empty", false},
		{"text/html", "<title>App</title><script>go()</script>", "JavaScript", false},
		{"application/pdf", "%PDF-1.7\n", "application/pdf", true},
		{"text/plain", "\x7fELF\x00\x01", "shows only text", true},
		{"image/gif", "GIF89a" + strings.Repeat("\x00", 6<<20), "up to 3 MiB", true},
	} {
		serving(t, test.contentType, test.body).wants(page, test.failure, test.want)
	}
	const gif = "GIF89a\x01\x00\x01\x00\x00\x00\x00;"
	if _, images := toolresult.Read(serving(t, "image/png", gif).run(page)); len(images) != 1 || string(images[0].GetData()) != gif {
		t.Errorf("got images %v", images)
	}
}

func TestLongTextComesInParts(t *testing.T) {
	s := serving(t, "text/plain", strings.Repeat("é", 20_000)+"the end")
	if got := s.wants(page, false, "offset 20000"); strings.Count(got, "é") != 20_000 || strings.Contains(got, "the end") {
		t.Errorf("the first part has %d bytes", len(got))
	}
	if got := s.wants(`{"url":"http://example.com","offset":20000}`, false); got != "the end" {
		t.Errorf("the last part is %q", got)
	}
	s.wants(`{"url":"http://example.com","offset":20007}`, true, "only 20007 characters")
	serving(t, "text/plain", strings.Repeat("a", 6<<20)).wants(fmt.Sprintf(`{"url":"http://example.com","offset":%d}`, 5<<20-1), false, "a\n", "too large")
}

func TestASmallPageCannotBecomeAHugeText(t *testing.T) {
	for name, body := range map[string]string{
		"spans":  "<table><tr><td colspan=999999999 rowspan=999999999>a",
		"ragged": "<table><tr>" + strings.Repeat("<td>a", 5000) + strings.Repeat("<tr><td>b", 5000),
		"quotes": strings.Repeat("<blockquote>", 400) + strings.Repeat("a<br>", 20_000),
		"pieces": strings.Repeat("a few words of text<!---->", 100_000),
		"links":  "<base href=/" + strings.Repeat("a", 50_000) + "/>" + strings.Repeat("<a href=b>c</a> ", 5000),
	} {
		t.Run(name, func(t *testing.T) {
			serving(t, "text/html", body).wants(`{"url":"http://example.com","offset":6000000}`, true, "the text has only")
		})
	}
	serving(t, "text/html", strings.Repeat("<div>", 10_000)).wants(page, true, "set raw")
}

func TestOnlyTheNamedHostIsAsked(t *testing.T) {
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "example.com" {
			t.Errorf("%s was asked", r.Host)
		}
		if to := r.FormValue("to"); to != "" {
			http.Redirect(w, r, to, http.StatusMovedPermanently)
			return
		}
		fmt.Fprint(w, "<html><a href=next>on</a>")
	})
	s.wants(`{"url":"http://example.com/?to=/moved/here"}`, false, "[on](http://example.com/moved/next)")
	s.wants(`{"url":"http://example.com/?to=//example.org/a"}`, false, "another host", "\nhttp://example.org/a\n")
	s.wants(`{"url":"http://a.denied.example"}`, true, "the agent's egress_deny")
	s.wants(`{"url":"http://169.254.169.254"}`, true, "metadata")
	s.wants(`{"url":"http://intranet"}`, true, "10.1.2.3", "egress_private")
	for _, address := range []string{"", "example.com", "file:///etc/passwd", "http://a b", "http://example.com/" + strings.Repeat("a", 9000)} {
		s.wants(fmt.Sprintf(`{"url":%q}`, address), true, "not a full address")
	}
	s.ws.Outside = true
	if got := s.wants(`{"url":"http://intranet"}`, true, "egress_private"); strings.Contains(got, "10.1.2.3") {
		t.Errorf("a stranger learns a private address: %s", got)
	}
}

func TestFailures(t *testing.T) {
	newSite(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "slow down", http.StatusTooManyRequests)
	}).wants(page, true, "429 Too Many Requests", "slow down")

	newSite(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "half")
	}).wants(page, true, "unexpected EOF")

	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	s.ctx = ctx
	s.wants(page, true, "did not come in time")
}
