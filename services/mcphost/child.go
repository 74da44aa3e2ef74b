package mcphost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/confine"
	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/mcpstdio"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/workspace/toolbox"
)

// child is a local server's process.
type child struct {
	*confine.Process
	command confine.Command
	stderr  *stderr
}

// spawn gives l a process and a session with it. A server that exits on one
// way of opening is started again for the next.
func (s *server) spawn(ctx context.Context, l *link, entry config.Server, opts mcpclient.Options) (err error) {
	command := commandFor(entry, s.id.project, privatePaths(s.deps))
	var repairs []string
	if words := wordsOf(entry.Command, command.Dir); words != nil {
		command.Name, command.Args = untilde(words[0]), append(words[1:], command.Args...)
		repairs = []string{`its "command" is a whole command line; it was split at its spaces`}
	}
	l.repairs, opts.Framing = repairs, mcpstdio.Framing(entry.Framing)
	for {
		c := &child{command: command, stderr: s.log.newStderr()}
		c.command.Stderr = c.stderr
		if c.Process, err = confine.Start(ctx, c.command); err != nil {
			return err
		}
		l.child = c
		if l.session, err = mcpclient.Stdio(ctx, c.Stdin, c.Stdout, opts); err == nil {
			return nil
		}
		c.stop()
		again, ok := errors.AsType[*mcpclient.RestartError](err)
		if !ok {
			return errors.Join(l.explain(err), c.command.Explain())
		}
		opts.Hint, l.repairs = again.Hint, slices.Concat(repairs, []string{"it exited on the first way of opening a session; it is started with another"})
	}
}

// wordsOf splits a command that holds its arguments, which Cursor allows. It
// is nil for a path with spaces in it, and for a line that would need a shell.
func wordsOf(command, dir string) []string {
	isFile := func(path string) bool {
		info, err := os.Stat(resolve(dir, path))
		return err == nil && !info.IsDir()
	}
	words := strings.Fields(command)
	if len(words) < 2 || strings.ContainsAny(command, "\"'\\|&;<>`") || isFile(command) || strings.Contains(words[0], "/") && !isFile(words[0]) {
		return nil
	}
	return words
}

func (c *child) stop() {
	c.Stop()
	c.stderr.flush()
}

// obituary stops what is left of a process whose pipes closed, and says how it ended.
func (c *child) obituary() error {
	c.stop()
	if words := c.stderr.lastWords(); words != "" {
		return fmt.Errorf("%s exited (%s), having printed: %s", c.command.Name, c.Exit(), words)
	}
	return fmt.Errorf("%s exited (%s)", c.command.Name, c.Exit())
}

func privatePaths(deps service.Deps) []string { return toolbox.Private(deps.Home, deps.Private...) }

// commandFor resolves cwd from the project or else the user's home, and a
// sandbox's paths from cwd. None depends on where Parley was started.
func commandFor(entry config.Server, project string, private []string) confine.Command {
	dir := resolve(cmp.Or(project, defaultDir(private)), entry.Cwd)
	c := confine.Command{Name: untilde(entry.Command), Args: entry.Args, Env: entry.Env, Dir: dir, Private: private}
	if box := entry.Sandbox; box != nil {
		c.Sandbox = &confine.Sandbox{Read: resolveAll(dir, box.Read), Write: resolveAll(dir, box.Write), Network: box.Network}
	}
	return c
}

// defaultDir is the user's home, unless there is none or it is private, as in a container.
func defaultDir(private []string) string {
	home, _ := os.UserHomeDir()
	if info, err := os.Stat(home); err != nil || !info.IsDir() || confine.Conflict(private, home) != nil {
		return "/"
	}
	return home
}

func untilde(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	return path
}

func resolve(base, path string) string {
	if path = untilde(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

func resolveAll(base string, paths []string) (resolved []string) {
	for _, path := range paths {
		resolved = append(resolved, resolve(base, path))
	}
	return resolved
}
