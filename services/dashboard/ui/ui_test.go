package ui_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/a-h/templ"
	"golang.org/x/net/html"

	"github.com/parley-agents/parley/services/dashboard/ui"
)

func render(t *testing.T, c templ.Component) string {
	t.Helper()
	var out strings.Builder
	if err := c.Render(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"**a** `<b>`":                             "<p><strong>a</strong> <code>&lt;b&gt;</code></p>",
		"<script>alert(1)</script>":               "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		"~~a *b*~~ ~/c ~5 ~~~d~~~":                "<p><del>a <em>b</em></del> ~/c ~5 ~~~d~~~</p>",
		"- [x] a\n- [ ] b [ ] c\n\n[x] d":         "<li>☑ a</li>\n<li>☐ b [ ] c</li>\n</ul>\n<p>[x] d</p>",
		"# Title":                                 `<p class="heading">Title</p>`,
		"[a](https://example.com/?a=1&b=2)":       `<a href="https://example.com/?a=1&amp;b=2"`,
		"![cat](https://example.com/c.png)":       `noreferrer">Image: cat</a>`,
		"[a](javascript:alert(1))":                "<p>a</p>",
		"[a](/config) [b](//example.com)":         "<p>a b</p>",
		"Open http://127.0.0.1:7420/link/a_b_c.":  `>http://127.0.0.1:7420/link/a_b_c</a>.</p>`,
		"https://example.com/a first":             `>https://example.com/a</a> first</p>`,
		"one\nhttps://example.com/a":              "one<br>\n<a ",
		"<a@example.com>":                         `href="mailto:a@example.com"`,
		"a&#x202e;b":                              `a\u202eb`,
		"| a | b |\n|---|---|\n| *1* | x \\| y |": "<tr><td><p><em>1</em></p>\n</td><td><p>x | y</p>\n</td></tr></table>",
		strings.Repeat("*a ", 30_000):             `<pre class="block"`,
	} {
		if got := render(t, ui.Markdown(source)); !strings.Contains(got, want) {
			t.Errorf("%.60q: got %.300q, want %q in it", source, got, want)
		}
	}
}

func TestCostlyMarkdownIsShownAsWritten(t *testing.T) {
	for source, laidOut := range map[string]bool{
		strings.Repeat("\n", 4001):                           false,
		strings.Repeat(">", 101):                             false,
		strings.Repeat("- 1. ", 51):                          false,
		strings.Repeat("[a](", 101):                          false,
		strings.Repeat("-", 500):                             true,
		strings.Repeat("1.5 ", 500):                          true,
		strings.Repeat("- [a](https://example.com)\n", 2000): true,
		"[a]: https://example.com/" + strings.Repeat("x", 30_000) + "\n\n" + strings.Repeat("[a] ", 8000): false,
	} {
		if got := render(t, ui.Markdown(source)); strings.HasPrefix(got, `<div class="prose">`) != laidOut {
			t.Errorf("%.40q makes %d bytes: %.60q", source, len(got), got)
		}
	}
}

func TestMarkdownLoadsAndRunsNothing(t *testing.T) {
	pieces := []string{
		"[", "]", "(", ")", "![", "](", "<", ">", "\n", "\n\n", " ", "`", "```", "*", "|", "\n|-|\n", `"`, `\`, "&#x6a;", "&colon;", "&quot;", "a", "[a]: ", "[a]", "# ", "> ", "- ", "~~", "[x] ",
		"javascript:a", "data:image/png,a", "https://example.com/", "//example.com", "mailto:a@example.com", "<img src=a onerror=a>", "<hx-partial>", " hx-get=a",
	}
	tags := strings.Fields("div p a del em strong code pre ul ol li blockquote hr br table tr th td")
	attributes := strings.Fields("class href title target rel start tabindex")
	safe, random, links := regexp.MustCompile(`^(https?://|mailto:)`), rand.New(rand.NewPCG(8, 8)), 0
	for range 3000 {
		var source strings.Builder
		for range 1 + random.IntN(16) {
			source.WriteString(pieces[random.IntN(len(pieces))])
		}
		for z := html.NewTokenizer(strings.NewReader(render(t, ui.Markdown(source.String())))); z.Next() != html.ErrorToken; {
			token := z.Token()
			if token.Type != html.TextToken && !slices.Contains(tags, token.Data) {
				t.Fatalf("%q makes %v", &source, token)
			}
			for _, a := range token.Attr {
				if !slices.Contains(attributes, a.Key) || a.Key == "href" && !safe.MatchString(a.Val) {
					t.Fatalf("%q makes %v", &source, token)
				}
				if a.Key == "href" {
					links++
				}
			}
		}
	}
	if links == 0 {
		t.Error("no text had a link")
	}
}

func TestUnseenCharactersAreShown(t *testing.T) {
	for text, want := range map[string]string{
		"invoice\u202efdp.exe": "invoice⟨U+202E⟩fdp.exe",
		"a\u200bb\r":           "a⟨U+200B⟩b⟨U+000D⟩",
		"a\U000e0041\u3164":    "a⟨U+E0041⟩⟨U+3164⟩",
		"❤\ufe0f\ufe0f":        "❤\ufe0f⟨U+FE0F⟩",
		"naïve 日本語\tשלום\n":    "naïve 日本語\tשלום\n",
	} {
		if got := ui.Plain(text); got != want {
			t.Errorf("Plain(%+q) = %+q, want %+q", text, got, want)
		}
	}
	if got, want := render(t, ui.Exact("<b>\u202e")), `&lt;b&gt;<span class="unseen">U+202E</span>`; got != want {
		t.Errorf("Exact = %q, want %q", got, want)
	}
}

func TestJSONKeepsWhatWasWritten(t *testing.T) {
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	for raw, want := range map[string]string{
		`{"n":9007199254740993,"n":1.10,"s":"\u0041"}`: "{\n  \"n\": 9007199254740993,\n  \"n\": 1.10,\n  \"s\": \"\\u0041\"\n}",
		`{"cut":`: `{"cut":`,
		deep:      deep,
	} {
		if got := render(t, ui.JSON([]byte(raw))); got != render(t, ui.Pre(want)) {
			t.Errorf("%.50s: got %.200s", raw, got)
		}
	}
}

func TestNumber(t *testing.T) {
	for n, want := range map[int]string{0: "0", 999: "999", 1000: "1,000", -123456: "-123,456", 1234567: "1,234,567"} {
		if got := ui.Number(n); got != want {
			t.Errorf("Number(%d) = %s, want %s", n, got, want)
		}
	}
}
