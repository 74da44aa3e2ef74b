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
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/parley-agents/parley/pkg/confine"
)

// Workspace is where one call works. It holds nothing open, so it costs nothing
// to make and needs no closing. Its paths are absolute.
type Workspace struct {
	// Agent is whose call it is; empty for a person's own.
	Agent string
	// Dir, if it is also Own, need not exist until something is written.
	Dir string
	// Env is a child's whole environment. Nil gives it the few variables that
	// every child inherits.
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

// Create makes the directory if it is Parley's to make. A person's directory
// that has been removed stays so.
func (w *Workspace) Create() error {
	if w.Dir != w.Own {
		return nil
	}
	return os.MkdirAll(w.Dir, 0o700)
}

// Command describes a child that works here. It cannot reach what is private,
// and writes only here, to temporary folders and to package caches.
func (w *Workspace) Command(name string, args ...string) confine.Command {
	c := confine.Command{Name: name, Args: args, Env: w.Env, OnlyEnv: w.Env != nil, Dir: w.Dir, Private: w.Private, Keep: w.Own}
	if dir, err := filepath.EvalSymlinks(w.Dir); err == nil {
		c.Dir = dir // a link to it may lie in a private folder
	}
	if w.Outside {
		c.Env, c.OnlyEnv = map[string]string{"HOME": c.Dir, "LANG": "C.UTF-8"}, true
		c.Sandbox = &confine.Sandbox{Write: []string{c.Dir}, Network: true}
	} else {
		c.Writable = changeable(w)
	}
	return c
}

// Getenv returns a variable as the user has it.
func (w *Workspace) Getenv(name string) string {
	if w.Env == nil {
		return os.Getenv(name)
	}
	return w.Env[name]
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

// Display quotes a file's name if it could pass for more than one line of a
// listing, or would lose bytes that are not UTF-8.
func Display(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name) {
		return strconv.Quote(name)
	}
	return name
}
