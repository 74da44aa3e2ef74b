package search_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/parley-agents/parley/pkg/workspace/search"
	"github.com/parley-agents/parley/pkg/workspace/workspacetest"
)

type args = workspacetest.Args

func newBench(t *testing.T, files string) *workspacetest.Bench {
	b := workspacetest.New(t, search.Tools()...)
	for name := range strings.FieldsSeq(files) {
		b.Put(name, "hit\n")
	}
	return b
}

func lines(words string) string { return strings.Join(strings.Fields(words), "\n") + "\n" }

func TestGlob(t *testing.T) {
	b := newBench(t, "a.go .b.go src/c.go src/d.ts src/in/e.go src/in/f.tsx [id]/g.ts .git/h.go")
	for pattern, want := range map[string]string{
		"*.go":               ".b.go a.go src/c.go src/in/e.go",
		"**/*.go":            ".b.go a.go src/c.go src/in/e.go",
		"./*.go":             ".b.go a.go",
		"src/*.go":           "src/c.go",
		"*/*.ts":             "[id]/g.ts src/d.ts",
		"src/**/*.{ts,tsx}":  "src/d.ts src/in/f.tsx",
		"**/in/*":            "src/in/e.go src/in/f.tsx",
		"{a.go,src/in/e.go}": "a.go src/in/e.go",
		`\[id\]/*`:           "[id]/g.ts",
		"e.go":               "src/in/e.go",
		"src/c.go":           "src/c.go",
		b.At("src/in/**"):    "src/in/e.go src/in/f.tsx",
	} {
		b.Says("glob", args{"pattern": pattern}, lines(want))
	}
	b.Says("glob", args{"pattern": "in/*.go", "path": "src"}, "src/in/e.go\n")
	b.Says("glob", args{"pattern": "none/*"}, "[No file matches.]\n")
	b.Refuses("glob", args{"pattern": "*", "path": "none"}, "does not exist")
	b.Refuses("glob", args{"pattern": "[a"}, "not a glob")
}

func TestIgnoreRulesAreGits(t *testing.T) {
	const kept = "deep/build in/keep.log in/top only/yes repo/x.log src/a.txt src/b.tmp {a,b}x"
	b := newBench(t, kept+" a.log in/a.log top build/a in/build/a build/keep.log only/no src/gen/x/a.pb in/secret #hash {a,b} local repo/own")
	b.Put(".gitignore", "\uFEFF*.log  \r\n# comment\r\n\r\n/top\nbuild/\nonly/**\n!only/yes\nsrc/**/*.pb\n\\#hash\n{a,b}\n.gitignore\n",
		"in/.gitignore", "!keep.log\nsecret\n", "build/.gitignore", "!*\n", ".git/info/exclude", "local\n", "repo/.git/info/exclude", "own\n")
	b.Says("glob", args{"pattern": "*"}, lines(kept))
	b.Says("grep", args{"pattern": "hit", "output_mode": "files_with_matches"}, lines(kept))
	b.Says("glob", args{"pattern": "*", "path": "in"}, lines("in/keep.log in/top"))
	b.Says("glob", args{"pattern": "*", "path": "in/build"}, "in/build/a\n")
	b.Says("glob", args{"pattern": "a.log", "include_ignored": true}, lines("a.log in/a.log"))
	b.Dir = b.At("in")
	b.Says("glob", args{"pattern": "*"}, lines("keep.log top"))
}

func TestGrep(t *testing.T) {
	b := newBench(t, "")
	b.Put("a.go", "one\r\nTwo(\r\nthree", "in/b.txt", "\uFEFFtwo\ntwo\n", "in/wide", "\xff\xfet\x00w\x00o\x00", "binary", "two\x00")
	b.Check(syscall.Mkfifo(b.At("pipe"), 0o600))
	b.Check(syscall.Mkfifo(b.At(".gitignore"), 0o600))
	b.Says("grep", args{"pattern": "^two$"}, "in/b.txt:1:two\nin/b.txt:2:two\nin/wide:1:two\n")
	b.Says("grep", args{"pattern": "e$", "path": "a.go"}, "a.go:1:one\na.go:3:three\n")
	b.Says("grep", args{"pattern": "two(", "literal": true, "ignore_case": true, "context": 1}, "a.go-1-one\na.go:2:Two(\na.go-3-three\n")
	b.Says("grep", args{"pattern": "o", "glob": "!*.go", "output_mode": "count"}, "in/b.txt:2\nin/wide:1\n")
	b.Says("grep", args{"pattern": "o", "glob": "in/*.txt", "path": "in", "limit": 2}, "in/b.txt:1:two\nin/b.txt:2:two\n")
	b.Refuses("grep", args{"pattern": "two("}, "literal searches")
	b.Refuses("grep", args{"pattern": `one\ntwo`}, "one line at a time")
	b.Refuses("grep", args{"pattern": "two", "path": "binary"}, "binary file")
	b.Refuses("grep", args{"pattern": "two", "path": "pipe"}, "named pipe")
	b.Refuses("grep", args{"pattern": "two", "output_mode": "files"}, "files_with_matches")
}

func TestALongLineIsShownAroundItsMatch(t *testing.T) {
	b := newBench(t, "")
	b.Put("f", strings.Repeat("x", 1<<20)+"hit"+strings.Repeat("y", 20<<20)+"\nhit\n")
	got := b.Does("grep", args{"pattern": "hit"})
	if len(got) > 600 || !strings.Contains(got, "xhity") || !strings.HasSuffix(got, "\nf:2:hit\n") {
		t.Errorf("got %.1000s", got)
	}
}

func TestAFullAnswerIsTheFirstResultsEveryTime(t *testing.T) {
	b, want := newBench(t, ""), ""
	for i := range 600 {
		name := fmt.Sprintf("%02d/%03d", i/7, i)
		if b.Put(name, "hit\n"); i < 200 {
			want += name + ":1:hit\n"
		}
	}
	open := func() int { fds, _ := os.ReadDir("/dev/fd"); return len(fds) }
	before := open()
	for range 10 {
		b.Says("grep", args{"pattern": "hit"}, want+"[There are more than these 200; narrow the search, or raise limit.]\n")
	}
	if after := open(); after > before {
		t.Errorf("%d files were left open", after-before)
	}
}

func pick(r *rand.Rand, most int, from ...string) (text string) {
	for range r.IntN(most + 1) {
		text += from[r.IntN(len(from))]
	}
	return text
}

// plainGrep is grep with no sieve and no chunks.
func plainGrep(re *regexp.Regexp, text []string, context int) string {
	hit, near := make([]bool, len(text)), make([]bool, len(text))
	for i, line := range text {
		for j := max(i-context, 0); j <= min(i+context, len(text)-1) && re.MatchString(line); j++ {
			hit[i], near[j] = true, true
		}
	}
	var out strings.Builder
	for i, line := range text {
		if !near[i] {
			continue
		}
		if context > 0 && out.Len() > 0 && !near[i-1] {
			out.WriteString("--\n")
		}
		fmt.Fprintf(&out, "f%s%d%[1]s%[3]s\n", map[bool]string{true: ":", false: "-"}[hit[i]], i+1, strings.ToValidUTF8(line, "\uFFFD"))
	}
	if out.Len() == 0 {
		return "[No line matches.]\n"
	}
	return out.String()
}

func TestTheSievesDropNoMatch(t *testing.T) {
	b, r := newBench(t, ""), rand.New(rand.NewPCG(1, 2))
	text := make([]string, 150)
	for i := range text {
		text[i] = pick(r, 6, "q", "Q", "z", "k", "K", "\u212a", "s", "ſ", "é", "É", " ", "_", "1", "\xff ", "qz", "\t", "\r-", "@", "`")
	}
	text[len(text)-1] += "q"
	for i := range 600 {
		b.Put("f", strings.Join(text, []string{"\n", "\r\n"}[i%2]))
		pattern := pick(r, 4, "q", "z", "qz", "k", "s", "é", "(?i)", "^", "$", `\b`, `\B`, `\w+`, `\s`, ".", "q*", "z?", "[^q]", "|", "(q|zk)", "(Qz)+", "q{2}", `\A`, `\z`, `\x{FFFD}`, "@", "(?s:.)") + pick(r, 1, "q")
		if pattern != "" {
			b.Says("grep", args{"pattern": pattern, "context": i % 3}, plainGrep(regexp.MustCompile(pattern), text, i%3))
		}
	}
}

func TestChunksAndAFullTableChangeNothing(t *testing.T) {
	b, r := newBench(t, ""), rand.New(rand.NewPCG(3, 4))
	text := make([]string, 5000)
	for i := range text {
		text[i] = pick(r, 200, "a", "e")
	}
	b.Put("f", strings.Join(text, "\n")+"\n")
	for pattern, context := range map[string]int{"a{10}": 3, "e{13}": 100, "a[ae]{14}$": 1, "^$": 0} {
		b.Says("grep", args{"pattern": pattern, "context": context, "limit": 5000}, plainGrep(regexp.MustCompile(pattern), text, context))
	}
}

func TestGrepsGlobNamesFolders(t *testing.T) {
	b := newBench(t, "a.js lib/chart.js/b lib/vendor/c vendor/d")
	for glob, want := range map[string]string{
		"!vendor": "a.js lib/chart.js/b", "!vendor/": "a.js lib/chart.js/b", "!**/vendor": "a.js lib/chart.js/b",
		"!/vendor": "a.js lib/chart.js/b lib/vendor/c", "!lib/vendor": "a.js lib/chart.js/b vendor/d",
		"vendor/": "lib/vendor/c vendor/d", "*.js": "a.js", b.At("vendor/*"): "vendor/d",
	} {
		b.Says("grep", args{"pattern": "hit", "glob": glob, "output_mode": "files_with_matches"}, lines(want))
	}
}

func TestBracketsInNamesAndRules(t *testing.T) {
	b := newBench(t, "log.1 log.x app/[id]/page")
	b.Put(".gitignore", "log.[[:digit:]]\n")
	b.Says("glob", args{"pattern": "log.*"}, "log.x\n")
	b.Says("glob", args{"pattern": "app/[id]/*"}, "[No file matches. If a bracket is part of a name, put \\ before it.]\n")
	b.Says("glob", args{"pattern": `app/\[id\]/*`}, "app/[id]/page\n")
}
