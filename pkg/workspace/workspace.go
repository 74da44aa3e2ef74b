// Package workspace keeps tools inside a directory, and away from Parley's own
// files even when they lie inside it.
//
// Resolve follows a path's links itself and judges where they end. Opening the
// result then follows no link at all, so that swapping one in between gains
// nothing. os.Root would not do: it refuses an absolute link that stays inside,
// and follows one that leads to a private folder within the root.
package workspace

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/parley-agents/parley/pkg/confine"
)

// Workspace is where one call works. It holds nothing open, so it costs nothing
// to make and needs no closing. Its paths are absolute.
type Workspace struct {
	// Dir need not exist until something is written.
	Dir string
	// Env is added to the few variables that every child inherits.
	Env map[string]string
	// Private names the files and folders that are out of reach.
	Private []string
	// Own is a folder that stays within reach though a private one holds it.
	Own string
	// Outside marks a stranger's workspace. No real path is told or accepted,
	// and its commands see the system's programs and nothing else.
	Outside bool
	// Knowledge shows through, read-only, wherever Dir has no such file.
	Knowledge *Workspace
}

// Create makes the directory if it is missing.
func (w *Workspace) Create() error { return os.MkdirAll(w.Dir, 0o700) }

// Command describes a child that works here and cannot reach what is private.
func (w *Workspace) Command(name string, args ...string) confine.Command {
	return confine.Command{Name: name, Args: args, Env: w.Env, Dir: w.Dir, Private: w.Private}
}

// Conceal takes the real paths out of a text that a stranger will read.
func (w *Workspace) Conceal(text string) string {
	if !w.Outside {
		return text
	}
	if w.Knowledge != nil {
		text = conceal(conceal(text, w.Dir, "."), w.Knowledge.Dir, ".")
	}
	text = conceal(text, w.Dir, ".")
	for _, path := range w.Private {
		text = conceal(text, path, "[private]")
	}
	return text
}

func conceal(text, path, standIn string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		text = strings.ReplaceAll(text, resolved, standIn)
	}
	return strings.ReplaceAll(text, path, standIn)
}

// within returns path relative to dir, if it is dir or lies inside it.
func within(dir, path string) (rel string, ok bool) {
	if path == dir {
		return ".", true
	}
	return strings.CutPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
