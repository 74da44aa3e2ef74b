// Package shell is the bash tool. A command is confined, its time and its output
// are bounded, and nothing that it starts outlives it.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/parley-agents/parley/pkg/builtin"
	"github.com/parley-agents/parley/pkg/confine"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/workspace"
)

const (
	defaultSeconds = 120
	maxSeconds     = 3600
	// Linux takes no longer argument.
	maxCommand = 128<<10 - 1
)

// Tool returns bash.
func Tool() builtin.Tool {
	return builtin.Tool{
		Name: "bash", Effect: toolv1.Effect_EFFECT_SHELL, Run: builtin.Typed(bash),
		Description: "Run a bash command in the workspace, and get its output and exit status. Each call is a new shell with no input or terminal, " +
			"and whatever it leaves running is ended. It can write only to the workspace, temporary folders and package caches. " +
			"To read, search or edit files, prefer the file tools.",
		Schema: `{"type":"object","properties":{"command":{"type":"string"},` +
			`"timeout_seconds":{"type":"number","minimum":0,"maximum":3600,"description":"120 by default"}` +
			`},"required":["command"],"additionalProperties":false}`,
	}
}

type arguments struct {
	Command string  `json:"command"`
	Seconds float64 `json:"timeout_seconds,omitzero"`
}

func (a arguments) check() error {
	switch {
	case strings.TrimSpace(a.Command) == "":
		return errors.New("the command is empty")
	case len(a.Command) > maxCommand:
		return errors.New("the command is longer than 128 KiB; put it in a script with write_file")
	case strings.ContainsRune(a.Command, 0):
		return errors.New("a command cannot hold a NUL character")
	case a.Seconds < 0 || a.Seconds > maxSeconds:
		return fmt.Errorf("timeout_seconds is in seconds, from 0 to %d", maxSeconds)
	}
	return nil
}

func bash(ctx context.Context, ws *workspace.Workspace, args arguments) (*toolv1.Result, error) {
	if err := args.check(); err != nil {
		return nil, err
	}
	seconds := cmp.Or(args.Seconds, defaultSeconds)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(seconds*float64(time.Second)),
		fmt.Errorf("it timed out after %g s; timeout_seconds allows more", seconds))
	defer cancel()
	var out output
	child, err := start(ctx, ws, args.Command, &out)
	if err != nil {
		return nil, fmt.Errorf("the command did not start: %w", err)
	}
	exit := await(ctx, child)
	text := ws.Conceal(out.String()) + "[" + exit + "]"
	if exit != "exit status 0" {
		return toolresult.Errorf("%s", text), nil
	}
	return toolresult.Text(text), nil
}

func start(ctx context.Context, ws *workspace.Workspace, script string, out *output) (*confine.Process, error) {
	if _, err := ws.Resolve("."); err != nil {
		return nil, err
	}
	if err := ws.Create(); err != nil {
		return nil, err
	}
	c := ws.Command("bash", "-c", "--", script)
	c.Stderr, c.Merge = out, true
	return confine.Start(ctx, c)
}

// await says how the command ended, once its whole tree has.
func await(ctx context.Context, child *confine.Process) string {
	defer child.Interrupt()
	child.Stdin.Close()
	select {
	case <-child.Done():
		return child.Exit()
	case <-ctx.Done():
		return fmt.Sprintf("The command was ended: %v", context.Cause(ctx))
	}
}
