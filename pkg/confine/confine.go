// Package confine starts child processes that cannot reach Parley's secrets and
// do not outlive it.
//
// A child runs under a shim, which is this program executed again. The shim
// confines the child as far as the system allows, and ends the child's whole
// tree when a pipe from Parley closes, as it does when Parley is killed.
package confine

import (
	"context"
	"errors"
	"io"
	"os"
)

// Level is the means by which a child is confined.
type Level string

const (
	// Namespaces hides the private paths and every other process.
	Namespaces Level = "namespaces"
	// Landlock refuses access to the private paths and to other processes' memory.
	Landlock Level = "landlock"
	// None only ends the child's tree.
	None Level = "none"
)

// Warning says what a child can still do to Parley, or is empty.
func (l Level) Warning() string {
	if l == None {
		return "this system cannot confine MCP servers, which takes Linux with user namespaces or Landlock: " +
			"a server can read Parley's keys and the owner's token"
	}
	return weakness(l)
}

// errUnavailable means that the system does not offer a level.
var errUnavailable = errors.New("not available on this system")

// Command describes a child.
type Command struct {
	// Name is looked for on the child's PATH, or in Dir if it holds a slash.
	Name string
	Args []string
	// Env is added to the few variables that every child inherits.
	Env map[string]string
	// OnlyEnv leaves those out.
	OnlyEnv bool
	// Dir is the absolute path of the working folder.
	Dir string
	// Private names the files and folders that the child can neither read nor change.
	Private []string
	// Keep is a folder that stays within reach though a private one holds it.
	Keep string
	// Writable, unless empty, names all that a child with no Sandbox may change.
	// It takes Landlock, and has no effect without.
	Writable []string
	Sandbox  *Sandbox
	// Stderr must accept writes for as long as the child runs.
	Stderr io.Writer
	// Merge sends standard output there too, in the order it was written.
	Merge bool
}

// Sandbox narrows a child to the system's programs, a temporary folder of its
// own and the named paths, which are absolute.
type Sandbox struct {
	Read, Write []string
	Network     bool
}

// Start runs c at the best level that the system offers. The context bounds
// only the start.
func Start(ctx context.Context, c Command) (*Process, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	p, err := c.plan()
	if err != nil {
		return nil, err
	}
	return startBest(ctx, p, c.Stderr)
}

// Probe finds the level that Start would reach.
func Probe(ctx context.Context) (Level, error) {
	child, err := startBest(ctx, plan{Dir: "/"}, nil)
	if err != nil {
		return None, err
	}
	child.Stop()
	return child.Level, nil
}

func startBest(ctx context.Context, p plan, stderr io.Writer) (child *Process, err error) {
	if err := shield(); err != nil {
		return nil, err
	}
	p.UID, p.GID = os.Geteuid(), os.Getegid()
	for _, p.Level = range []Level{Namespaces, Landlock, None} {
		if child, err = launch(ctx, p, stderr); !errors.Is(err, errUnavailable) {
			break
		}
	}
	return child, err
}
