package search

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/workspace"
)

// ignores is the rules of one file, over those of the folders above. Nil ignores nothing.
type ignores struct {
	above *ignores
	// dir is the real path that the rules are relative to, with a slash at its end.
	dir   string
	rules []rule
}

type rule struct {
	wildcard
	negated, foldersOnly bool
}

// entering adds the rules of the folder at a real path. A repository starts afresh.
func (ig *ignores) entering(dir string, repository bool) *ignores {
	if repository {
		ig = (*ignores)(nil).with(dir, ".git/info/exclude")
	}
	return ig.with(dir, ".gitignore")
}

func (ig *ignores) with(dir, file string) *ignores {
	data, err := workspace.ReadSettings(filepath.Join(dir, file))
	if err != nil {
		return ig
	}
	data, _ = io.ReadAll(workspace.Text(bytes.NewReader(data))) // it is in memory
	next := &ignores{above: ig, dir: strings.TrimSuffix(dir, "/") + "/"}
	for line := range strings.Lines(string(data)) {
		if r, ok := parseRule(strings.TrimRight(line, "\r\n")); ok {
			next.rules = append(next.rules, r)
		}
	}
	return next
}

// fromGit rewrites a pattern of git's, which has named classes and no braces.
var fromGit = strings.NewReplacer("{", `\{`, "}", `\}`, "[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:alnum:]", "a-zA-Z0-9",
	"[:upper:]", "A-Z", "[:lower:]", "a-z", "[:xdigit:]", "0-9a-fA-F", "[:blank:]", " \t", "[:space:]", " \t\r\n")

func parseRule(line string) (r rule, ok bool) {
	pattern := strings.TrimRight(line, " ")
	if strings.HasSuffix(pattern, `\`) && pattern != line {
		pattern += " "
	}
	pattern, r.negated = strings.CutPrefix(pattern, "!")
	pattern, r.foldersOnly = strings.CutSuffix(pattern, "/")
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*" // to git this is what the folder holds, and not the folder
	}
	r.wildcard = newWildcard(fromGit.Replace(pattern))
	return r, pattern != "" && line[0] != '#'
}

// hide judges a real path by the last rule that matches it, in the nearest file that has one.
func (ig *ignores) hide(path string, folder bool) bool {
	for ; ig != nil; ig = ig.above {
		for _, r := range slices.Backward(ig.rules) {
			if (folder || !r.foldersOnly) && r.matches(path[len(ig.dir):]) {
				return !r.negated
			}
		}
	}
	return false
}

// inherited returns the rules that reach dir from the folders above it, up to its
// repository or else the workspace. Whoever asks for a folder that they hide
// means to look inside, so then they do not count.
func inherited(ws *workspace.Workspace, start workspace.Path) (ig *ignores) {
	var above []string
	limit := start.Root
	if top := repositoryOf(start.Root); top != "" && !ws.Outside && ws.Dir != ws.Own {
		limit = top
	}
	for dir := start.Real; dir != limit; dir = filepath.Dir(dir) {
		above = append(above, dir)
	}
	for _, dir := range slices.Backward(above) {
		parent := filepath.Dir(dir)
		if ig = ig.entering(parent, isRepository(parent)); ig.hide(dir, true) {
			ig = nil
		}
	}
	return ig
}

func repositoryOf(dir string) string {
	for ; !isRepository(dir); dir = filepath.Dir(dir) {
		if dir == "/" {
			return ""
		}
	}
	return dir
}

func isRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}
