package workspace

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Nobody is asked before a file tool writes, so it does not write what git, an
// editor or another agent runs as soon as a person goes about their day.
const runsUnasked = `.git .hg .husky .githooks .pre-commit-config.yaml lefthook.yml .lefthook.yml lefthook-local.yml
	.vscode .idea .claude .cursor .codex .gemini .mcp.json .envrc`

// writable is Resolve for a file that is to be written.
func (w *Workspace) writable(name string) (Path, error) {
	p, err := w.Resolve(name)
	if err != nil {
		return p, err
	}
	if w.Knowledge != nil && p.Info == nil {
		if known, _ := w.Knowledge.Resolve(name); known.Info != nil {
			return p, fmt.Errorf("%s is read-only; write to another name", name)
		}
	}
	asGiven, _ := within(w.Dir, name)
	switch {
	case strings.HasSuffix(name, "/") && p.Info == nil:
		return p, fmt.Errorf("%s names a folder; give a file's path, and its folders are made", name)
	case w.willBePrivate(p):
		return p, fmt.Errorf("%s %w", name, errPrivate)
	case namesRunner(p.Name) || namesRunner(filepath.Clean(asGiven)) || steersGit(p) || w.steersLogin(p):
		return p, fmt.Errorf("%s can make other programs run commands, so the file tools do not change it; "+
			"if it must change, use bash or ask the user", name)
	}
	return p, nil
}

// willBePrivate covers a private path that does not exist yet, and so has no identity.
// One that lies above the workspace's own folder does not cover that folder.
func (w *Workspace) willBePrivate(p Path) bool {
	return slices.ContainsFunc(w.Private, func(private string) bool {
		end := p.hidden.follow(private)
		_, inside := within(strings.ToLower(end.path), strings.ToLower(p.Real))
		return inside && end.info == nil && !w.ownsBelow(end.path, p)
	})
}

// ownsBelow reports whether p is in the workspace's own folder, and that in dir.
func (w *Workspace) ownsBelow(dir string, p Path) bool {
	if w.Own == "" {
		return false
	}
	own := p.hidden.follow(w.Own).path
	_, below := within(dir, own)
	_, owned := within(own, p.Real)
	return below && owned
}

// namesRunner ignores case, as some file systems do.
func namesRunner(name string) bool {
	runners := strings.Fields(runsUnasked)
	return slices.ContainsFunc(strings.Split(strings.ToLower(name), "/"), func(step string) bool { return slices.Contains(runners, step) })
}

// steersGit covers a repository under any name, which its HEAD makes one, and
// hooks that a repository keeps among its files.
func steersGit(p Path) bool {
	if strings.EqualFold(filepath.Base(p.Real), "HEAD") {
		return true
	}
	for dir := filepath.Dir(p.Real); ; dir = filepath.Dir(dir) {
		if exists(dir, "HEAD") && (exists(dir, "refs") || exists(dir, "commondir")) {
			return true
		}
		for _, path := range gitReads(dir) {
			if _, inside := within(strings.ToLower(p.hidden.follow(path).path), strings.ToLower(p.Real)); inside {
				return true
			}
		}
		if dir == "/" {
			return false
		}
	}
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// gitReads lists the hooks and included settings of the repository at dir,
// which may be links to its files, or be moved there by its configuration.
func gitReads(dir string) []string {
	git := filepath.Join(dir, ".git")
	settings, err := ReadSettings(filepath.Join(git, "config"))
	if err != nil {
		return nil
	}
	paths := []string{filepath.Join(git, "hooks")}
	hooks, _ := os.ReadDir(paths[0]) // there may be none
	for _, hook := range hooks {
		if !hook.Type().IsRegular() {
			paths = append(paths, filepath.Join(paths[0], hook.Name()))
		}
	}
	return append(paths, movedBy(string(settings), dir)...)
}

func movedBy(settings, dir string) (paths []string) {
	section := ""
	for line := range strings.Lines(settings) {
		key, value, _ := strings.Cut(line, "=")
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.Trim(value, " \t\r\n\"")
		switch {
		case strings.HasPrefix(key, "["):
			section = key
		case key == "hookspath" && value != "":
			paths = append(paths, absolute(dir, value))
		case key == "path" && strings.HasPrefix(section, "[include"):
			paths = append(paths, absolute(filepath.Join(dir, ".git"), value))
		}
	}
	return paths
}

// steersLogin applies where a workspace holds the user's whole home. Its dot
// files start their shell and session, and what lies around it is the system's.
func (w *Workspace) steersLogin(p Path) bool {
	home := cmp.Or(w.Getenv("HOME"), os.Getenv("HOME"))
	if w.Outside || !filepath.IsAbs(home) {
		return false
	}
	home = p.hidden.follow(filepath.Clean(home)).path
	if _, holdsHome := within(p.Root, home); !holdsHome {
		return false
	}
	rel, inHome := within(home, p.Real)
	top, _, _ := strings.Cut(strings.ToLower(rel), "/")
	return !inHome || strings.HasPrefix(top, ".") || top == "bin" || top == "library"
}
