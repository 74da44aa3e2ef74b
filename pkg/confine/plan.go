package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// plan is a Command with every name resolved, as the shim is given it.
type plan struct {
	Level Level
	// The shim cannot learn these from inside a namespace.
	UID, GID int
	// Program is empty when the shim only tries the level out.
	Program   string
	Argv, Env []string
	Dir       string
	Private   private
	Writable  []string
	Sandbox   *Sandbox
	Merge     bool
}

func (c Command) plan() (plan, error) {
	p := plan{
		Argv: append([]string{c.Name}, c.Args...), Dir: c.Dir, Private: findPrivate(c.Private, c.Keep),
		Writable: c.Writable, Sandbox: c.Sandbox, Merge: c.Merge,
	}
	env := c.environment()
	for name, value := range env {
		p.Env = append(p.Env, name+"="+value)
	}
	if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
		return p, fmt.Errorf("the working folder %s does not exist", c.Dir)
	}
	var err error
	if p.Program, err = c.find(env["PATH"]); err != nil {
		return p, err
	}
	needed := []string{p.Program, p.Dir}
	if c.Sandbox != nil {
		needed = slices.Concat(needed, c.Sandbox.Read, c.Sandbox.Write)
	}
	return p, p.Private.conflict(needed)
}

// Explain says which of c's arguments the child cannot open because it is
// private. That is the likely cause when a script does not start.
func (c Command) Explain() error {
	var paths []string
	for _, arg := range c.Args {
		paths = append(paths, c.absolute(arg))
	}
	return findPrivate(c.Private, c.Keep).conflict(paths)
}

// Conflict explains the first of paths that is private, or returns nil.
func Conflict(private []string, paths ...string) error {
	return findPrivate(private, "").conflict(paths)
}

func (c Command) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Dir, path)
}

func (c Command) find(searchPath string) (string, error) {
	if !strings.Contains(c.Name, "/") {
		for _, dir := range filepath.SplitList(searchPath) {
			if program, err := exec.LookPath(c.absolute(filepath.Join(dir, c.Name))); err == nil {
				return program, nil
			}
		}
		return "", fmt.Errorf("the command %q was not found on PATH; install it, or give its full path", c.Name)
	}
	program, err := exec.LookPath(c.absolute(c.Name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("the command %q was not found; install it, or correct its path", c.absolute(c.Name))
	case err != nil:
		return "", fmt.Errorf("the command %q cannot be run (%w); it must be an executable file", c.Name, errors.Unwrap(err))
	}
	return program, nil
}

func (p plan) getenv(name string) string {
	for _, entry := range slices.Backward(p.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
