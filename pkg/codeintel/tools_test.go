package codeintel_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/codeintel"
)

func TestPositions(t *testing.T) {
	p := newProject(t, codeintel.Options{}, "")
	p.write("a.fk", "\uFEFFfirst\r\n\t😀 bone(one, x.one, $v)\r\n")
	for arguments, want := range map[string]string{
		`"line":1,"symbol":"first"`:           `{"line":0,"character":0}`,
		`"line":2,"symbol":"one"`:             `{"line":1,"character":9}`,
		`"line":2,"symbol":"x.one"`:           `{"line":1,"character":16}`,
		`"line":2,"symbol":"one","column":17`: `{"line":1,"character":16}`,
		`"line":2,"symbol":"one","column":1`:  `{"line":1,"character":9}`,
		`"line":2,"symbol":"$v"`:              `{"line":1,"character":22}`,
		`"line":2,"column":4`:                 `{"line":1,"character":4}`,
		`"line":2,"column":99`:                "FAILED: the line has columns 1 to 23",
		`"line":2,"column":-1`:                "FAILED: the line has columns",
		`"line":2`:                            "FAILED: give the symbol's name",
		`"line":1,"symbol":"one"`:             "nearest line that has it is 2",
		`"line":0,"symbol":"one"`:             "FAILED: a.fk has lines 1 to 2",
		`"line":3,"symbol":"one"`:             "FAILED: a.fk has lines 1 to 2",
	} {
		p.wants("code_hover", `{"path":"a.fk",`+arguments+`}`, want)
	}
	p.wantsStarts(1)
}

func TestResultsKeepToTheWorkspace(t *testing.T) {
	p := newProject(t, codeintel.Options{}, "")
	outside := filepath.Join(t.TempDir(), "lib.fk")
	p.must(os.WriteFile(outside, []byte("top secret"), 0o600))
	p.write("home/key.fk", "top secret")
	p.write("b c.fk", "\n  second  \n")
	p.must(os.Symlink("home/key.fk", p.path("link.fk")))
	p.must(os.Symlink(outside, p.path("out.fk")))
	p.ws.Private = []string{p.path("home")}

	p.write("answer", "["+strings.Join([]string{
		at(outside, 0), at(p.path("home/key.fk"), 0), at(p.path("link.fk"), 0), at(p.path("b%20c.fk"), 1), at(p.path("a.fk"), 0), at(p.path("a.fk"), 0),
	}, ",")+"]")
	want := "a.fk:1: 😀 one two\nb c.fk:2: second\n" + outside + ":1: (outside the workspace; code_hover describes it)"
	if got := p.call("code_references", aSymbol); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	for path, want := range map[string]string{
		outside: "outside the workspace", "out.fk": "outside the workspace", "home/key.fk": "Parley's own", "link.fk": "Parley's own",
		"none.fk": "not exist", "habits": "language_servers",
	} {
		p.wants("code_diagnostics", fmt.Sprintf(`{"path":%q}`, path), "FAILED", want)
		p.wants("code_symbols", fmt.Sprintf(`{"path":%q}`, path), "FAILED", want)
	}
	p.ws.Outside = true
	p.wants("code_hover", aSymbol, "FAILED", "outside callers")
	p.wants("code_symbols", `{"query":"a"}`, "FAILED", "outside callers")
}

func TestEveryFormOfAnswer(t *testing.T) {
	p := newProject(t, codeintel.Options{}, "")
	here, many := at(p.path("a.fk"), 0), ""
	for line := range 205 {
		many += at(p.path("a.fk"), line-1) + ","
	}
	for _, test := range []struct{ tool, arguments, answer, want string }{
		{"code_definition", aSymbol, here, "a.fk:1: 😀 one two"},
		{"code_definition", aSymbol, `[{"targetUri":"file://` + p.path("a.fk") + `","targetSelectionRange":{"start":{"line":0}}}]`, "a.fk:1: 😀"},
		{"code_definition", aSymbol, "null", "found no definition"},
		{"code_definition", aSymbol, "7", "FAILED: the language server's answer to textDocument/definition is malformed"},
		{"code_references", aSymbol, "[" + many + here + "]", "[5 more are not shown.]"},
		{"code_symbols", aFile, `[{"name":"T","kind":5,"children":[{"name":"m","detail":"()","kind":6,"selectionRange":{"start":{"line":1}}}]}]`, "a.fk:1: class T\na.fk:2:   method m ()"},
		{"code_symbols", aFile, `[{"name":"f","kind":99,"location":` + at("/x", 4) + `}]`, "a.fk:5: symbol f"},
		{"code_symbols", `{"query":"f"}`, `[{"name":"f","kind":12,"location":` + here + `}]`, "a.fk:1: function f"},
		{"code_symbols", `{}`, "", "FAILED: give a file's path"},
	} {
		p.write("answer", test.answer)
		p.wants(test.tool, test.arguments, test.want)
	}
}

func TestDiagnosticsFollowOtherFiles(t *testing.T) {
	for _, habit := range []string{"pull", "push", "push-empty-first"} {
		t.Run(habit, func(t *testing.T) {
			p := newProject(t, codeintel.Options{}, habit)
			p.write("sub/b.fk", "ok.")
			p.wants("code_diagnostics", aFile, "found no problems in a.fk")
			before, err := os.Stat(p.path("sub/b.fk"))
			p.must(err)
			p.write("sub/b.fk", "BAD")
			p.must(os.Chtimes(p.path("sub/b.fk"), time.Time{}, before.ModTime()))
			for range 2 {
				p.wants("code_diagnostics", aFile, "a.fk:1:3: warning: something is bad\n    😀 one two")
			}
			p.wantsStarts(1)
		})
	}
}

func TestADeletedFileIsForgotten(t *testing.T) {
	p := newProject(t, codeintel.Options{}, "pull")
	for _, name := range []string{"b.fk", ".hidden/b.fk"} {
		p.write(name, "BAD")
		p.wants("code_diagnostics", fmt.Sprintf(`{"path":%q}`, name), "something is bad")
		p.must(os.Remove(p.path(name)))
		p.wants("code_diagnostics", aFile, "found no problems")
	}
}

func TestSilenceIsNotACleanBill(t *testing.T) {
	for _, habit := range []string{"", "push-stale"} {
		t.Run(habit, func(t *testing.T) {
			newProject(t, codeintel.Options{CallTimeout: 2500 * time.Millisecond}, habit).wants("code_diagnostics", aFile, "FAILED", "not known whether")
		})
	}
}

func TestABusyServer(t *testing.T) {
	p := newProject(t, codeintel.Options{CallTimeout: 6 * time.Second}, "interrupted indexing")
	p.wants("code_hover", aSymbol, `"character":3`, "may be incomplete", "Indexing")
}

func TestAProjectChoosesNoProgram(t *testing.T) {
	p := newProject(t, codeintel.Options{}, "")
	elsewhere := t.TempDir()
	p.write("bin/gopls", "#!/bin/sh\n")
	p.must(os.Symlink(p.path("bin/gopls"), filepath.Join(elsewhere, "gopls")))
	p.ws.Env["PATH"] = p.path("bin") + ":bin::" + elsewhere
	p.write("a.go", "package a")
	p.wants("code_diagnostics", `{"path":"a.go"}`, "FAILED", "go install golang.org/x/tools/gopls")
	p.wants("code_hover", aSymbol, "\n\n"+elsewhere)
	p.write("answer", "[]")
	p.wants("code_symbols", `{"query":"a"}`, "found no symbols", "The go files were not searched")

	for _, name := range []string{"rust-analyzer", "typescript-language-server"} {
		p.must(os.WriteFile(filepath.Join(elsewhere, name), []byte("#!/bin/sh\n"), 0o700))
	}
	for _, name := range []string{"a.rs", "sub/rust-analyzer.toml", "a.ts", "node_modules/typescript/lib/tsserver.js"} {
		p.write(name, "")
	}
	p.wants("code_diagnostics", `{"path":"a.rs"}`, "FAILED", "sub/rust-analyzer.toml could make")
	p.wants("code_diagnostics", `{"path":"a.ts"}`, "FAILED", "no TypeScript is installed beside")
}
