package codeintel

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/confine"
	"github.com/parley-agents/parley/pkg/logging"
	"github.com/parley-agents/parley/pkg/workspace"
)

// launch is a language as it is to run in one workspace.
type launch struct {
	*language
	Options
	ws *workspace.Workspace
	// root is the workspace's folder, with no link in it.
	root          string
	path, program string
}

func prepare(lang *language, ws *workspace.Workspace, o Options) (*launch, error) {
	root, err := ws.Resolve(".")
	if err != nil {
		return nil, err
	}
	l := &launch{language: lang, Options: o, ws: ws, root: root.Real}
	// Whoever can write a file in the workspace must not thereby choose a program.
	dirs := slices.DeleteFunc(filepath.SplitList(ws.Getenv("PATH")), l.isProjects)
	l.path = strings.Join(dirs, ":")
	if l.program = l.find(dirs); l.program != "" {
		return l, nil
	}
	remedy := "correct its command under language_servers in config.yaml"
	if l.install != "" {
		remedy = "install it with: " + l.install
	}
	return nil, fmt.Errorf("the %s language server, %s, was not found on PATH outside the workspace; %s", l.name, l.command, remedy)
}

// find takes a full path as the owner's word, wherever it leads.
func (l *launch) find(dirs []string) string {
	if filepath.IsAbs(l.command) {
		program, _ := exec.LookPath(l.command)
		return program
	}
	for _, dir := range dirs {
		if program, err := exec.LookPath(filepath.Join(dir, l.command)); err == nil && !l.isProjects(program) {
			return program
		}
	}
	return ""
}

func (l *launch) isProjects(path string) bool {
	return !filepath.IsAbs(path) || inside(l.ws.Dir, path) || inside(l.root, resolved(path))
}

func inside(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

func resolved(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	return cmp.Or(target, path)
}

// key tells the launches that cannot share a server. Two terminals in one
// project do share it, though their other variables differ.
func (l *launch) key() string {
	return fmt.Sprintf("%q", []any{l.root, l.name, l.program, l.args, l.ids, l.path, l.ws.Private, l.ws.Own})
}

func (l *launch) child(stderr io.Writer) confine.Command {
	c := l.ws.Command(l.program, l.args...)
	env := map[string]string{}
	maps.Copy(env, l.defaults)
	maps.Copy(env, c.Env)
	maps.Copy(env, l.env)
	env["PATH"], env["PWD"] = cmp.Or(l.path, "/usr/bin:/bin"), l.root
	c.Env, c.Stderr = env, stderr
	return c
}

func (l *launch) openLog() *log {
	if l.LogDir == "" {
		return &log{}
	}
	sum := sha256.Sum256([]byte(l.root))
	return &log{file: logging.File(filepath.Join(l.LogDir, fmt.Sprintf("lsp-%s-%x.log", url.PathEscape(l.name), sum[:4])))}
}
