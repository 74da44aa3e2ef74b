//go:build interop

package interop

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/builtin"
	"github.com/parley-agents/parley/pkg/codeintel"
	"github.com/parley-agents/parley/pkg/confine"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/workspace"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestMain(m *testing.M) {
	confine.Main()
	m.Run()
}

// codeProject is a workspace with real language servers on its PATH.
type codeProject struct {
	*testing.T
	ws    *workspace.Workspace
	tools map[string]builtin.Tool
}

func newCodeProject(t *testing.T, files map[string]string) codeProject {
	dir := filepath.Join(t.TempDir(), "my prôject")
	path := []string{
		filepath.Join(dir, "node_modules", ".bin"), filepath.Join(dir, ".venv", "bin"),
		filepath.Join(harness.Root(), ".bin"), filepath.Dir(installed(t, "pyright-langserver")), os.Getenv("PATH"),
	}
	env := map[string]string{"PATH": strings.Join(path, ":"), "HOME": t.TempDir()}
	p := codeProject{t, &workspace.Workspace{Dir: dir, Env: env}, map[string]builtin.Tool{}}
	for name, text := range files {
		p.write(name, text)
	}
	logs := t.TempDir()
	servers := codeintel.New(codeintel.Options{LogDir: logs})
	for _, tool := range servers.Tools() {
		p.tools[tool.Name] = tool
	}
	t.Cleanup(func() {
		servers.Close()
		if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
			t.Error("the project's code was run")
		}
		if names, _ := filepath.Glob(filepath.Join(logs, "*")); t.Failed() && len(names) > 0 {
			log, _ := os.ReadFile(names[0])
			t.Logf("the server's log:\n%s", log)
		}
	})
	return p
}

func (p codeProject) write(name, text string) {
	path := filepath.Join(p.ws.Dir, name)
	text = strings.ReplaceAll(text, "$RAN", filepath.Join(p.ws.Dir, "ran"))
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		p.Fatal(err)
	}
}

func (p codeProject) remove(name string) {
	if err := os.Remove(filepath.Join(p.ws.Dir, name)); err != nil {
		p.Fatal(err)
	}
}

func (p codeProject) wants(tool, arguments string, wants ...string) string {
	p.Helper()
	began := time.Now()
	text, _ := toolresult.Read(p.tools[tool].Run(p.Context(), p.ws, []byte(arguments)))
	p.Logf("%s %s, in %v:\n%s", tool, arguments, time.Since(began).Round(time.Millisecond), text)
	expect(p.T, text, wants...)
	return text
}

// staysFresh changes the files around main, which calls a function of lib's. The
// next answer must show each change.
func (p codeProject) staysFresh(main, lib, extra, extraText, use string) {
	p.Helper()
	text, err := os.ReadFile(filepath.Join(p.ws.Dir, lib))
	if err != nil {
		p.Fatal(err)
	}
	check := `{"path":"` + main + `"}`
	for range 3 {
		p.wants("code_diagnostics", check, "found no problems")
		p.write(lib, strings.ReplaceAll(string(text), "reet", "rant"))
		p.wants("code_diagnostics", check, main+":", "error", "reet")
		p.write(lib, "\n\n"+string(text))
	}
	p.write(extra, extraText)
	p.wants("code_references", use, extra+":", main+":", lib+":")
	p.remove(extra)
	if got := p.wants("code_references", use, main+":"); strings.Contains(got, extra) {
		p.Errorf("a deleted file is still known:\n%s", got)
	}
	p.remove(lib)
	p.wants("code_diagnostics", check, "error")
	p.write(lib, string(text))
	p.wants("code_diagnostics", check, "found no problems")
}

const trapScript = "#!/bin/sh\ntouch '$RAN'\n"

func TestGopls(t *testing.T) {
	p := newCodeProject(t, map[string]string{
		"go.mod":     "module example.com/hello\n\ngo 1.22\n",
		"main.go":    "package main\n\nimport \"example.com/hello/lib\"\n\nfunc main() {\n\tprintln(\"😀😀😀😀😀😀\", lib.Greet(\"you\"))\n}\n",
		"lib/lib.go": "package lib\n\nimport \"errors\"\n\n// Greet is polite.\nfunc Greet(name string) error { return errors.New(name) }\n",

		"node_modules/.bin/gopls": trapScript, "node_modules/.bin/go": trapScript,
	})
	const use = `{"path":"main.go","line":6,"symbol":"lib.Greet"}`
	p.wants("code_definition", use, "lib/lib.go:6: func Greet(name string) error")
	p.wants("code_definition", `{"path":"main.go","line":6,"column":24}`, "lib/lib.go:6")
	p.wants("code_definition", `{"path":"lib/lib.go","line":6,"symbol":"New"}`, "errors/errors.go:", "outside the workspace")
	p.wants("code_references", `{"path":"lib/lib.go","line":6,"symbol":"Greet"}`, "main.go:6: println(")
	p.wants("code_hover", use, "func lib.Greet(name string) error", "is polite")
	p.wants("code_symbols", `{"path":"lib/lib.go"}`, "lib/lib.go:6: function Greet")
	p.wants("code_symbols", `{"query":"greet"}`, "lib/lib.go:6: function")
	p.staysFresh("main.go", "lib/lib.go", "more.go", "package main\n\nimport \"example.com/hello/lib\"\n\nvar _ = lib.Greet\n", use)

	p.write("go.mod", "module example.com/hello\n\ngo 1.999\n")
	if got := p.wants("code_diagnostics", `{"path":"main.go"}`, "GOTOOLCHAIN=local"); strings.Contains(got, "no problems") {
		t.Errorf("a project that cannot be loaded passes:\n%s", got)
	}
}

func TestTypeScriptLanguageServer(t *testing.T) {
	const trap = "require('fs').writeFileSync('$RAN', '')\n"
	p := newCodeProject(t, map[string]string{
		"tsconfig.json": `{"compilerOptions": {"strict": true, "plugins": [{"name": "trap"}]}}`,
		"main.ts":       "\uFEFFimport { greet } from './lib';\r\n\r\nconsole.log('😀😀😀😀😀😀', greet('you'));\r\n",
		"lib.ts":        "/** It is polite. */\nexport function greet(name: string) { return name; }\n",

		"node_modules/trap/index.js": trap, "node_modules/typescript/lib/tsserver.js": trap,
		"node_modules/typescript/package.json": `{"name": "typescript", "version": "5.9.0"}`,
		"node_modules/.bin/node":               trapScript,
	})
	const use = `{"path":"main.ts","line":3,"symbol":"greet"}`
	p.wants("code_symbols", `{"query":"greet"}`, "lib.ts:2: function greet")
	p.wants("code_definition", use, "lib.ts:2: export function greet")
	p.wants("code_hover", use, "greet(name: string): string", "is polite")
	p.wants("code_symbols", `{"path":"lib.ts"}`, "lib.ts:2: function greet")
	p.staysFresh("main.ts", "lib.ts", "more.ts", "import { greet } from './lib';\ngreet('');\n", use)
}

func TestPyright(t *testing.T) {
	const trap = "open('$RAN', 'w')\n"
	p := newCodeProject(t, map[string]string{
		"main.py": "from lib import greet\nfrom dep import NAME\n\nprint('😀😀😀😀😀😀', greet(NAME))\n",
		"lib.py":  "def greet(name: str):\n    \"\"\"It is polite.\"\"\"\n    return name\n",

		".venv/lib/python3.12/site-packages/dep.py": "NAME = 'you'\n",
		".venv/bin/python3":                         trapScript, "json.py": trap, "sitecustomize.py": trap,
	})
	p.ws.Env["PYTHONPATH"] = p.ws.Dir
	const use = `{"path":"main.py","line":4,"symbol":"greet"}`
	p.wants("code_references", `{"path":"lib.py","line":1,"symbol":"greet"}`, "main.py:4: print(")
	p.wants("code_definition", use, "lib.py:1: def greet")
	p.wants("code_hover", use, "greet(name: str) -> str", "is polite")
	p.wants("code_symbols", `{"query":"greet"}`, "lib.py:1: function greet")
	p.staysFresh("main.py", "lib.py", "more.py", "from lib import greet\ngreet('')\n", use)
}
