// Package cli is the parley command. It runs the services, and is otherwise a
// client of them like any other, with the owner's token.
//
// Results go to standard output and all else to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/confine"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

// Main runs the command line and returns its exit code.
func Main(services []service.Spec) int {
	confine.Main()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	err := Command(services).ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		return 128 + int(syscall.SIGINT)
	case !errors.Is(err, errReported):
		fmt.Fprintln(os.Stderr, "parley:", printable(rpc.Message(err)))
	}
	return 1
}

// Command returns `parley`, with every command below it.
func Command(services []service.Spec) *cobra.Command {
	root := &cobra.Command{
		Use: "parley", Short: "A self-hosted agent platform", SilenceUsage: true, SilenceErrors: true,
		Example: "  parley up -d                    # start, and print the dashboard's link\n" +
			"  parley models login anthropic   # or openai, gemini, ollama\n" +
			"  parley chat                     # talk with an agent that works in this directory",
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = info.Main.Version
	}
	root.SetFlagErrorFunc(pointToHelp)
	addSection(root, "Run Parley:", upCommand(services), downCommand(), statusCommand(), backupCommand(), restoreCommand(services))
	addSection(root, "Work with agents:", askCommand(), chatCommand(), threadsCommand(), approvalsCommand(), auditCommand())
	addSection(root, "Set them up:", modelsCommand(), agentsCommand(), mcpCommand(), toolsCommand(), remoteCommand(), vaultCommand())
	addSection(root, "Let others in:", usersCommand(), doorsCommand(), tokensCommand(), clientsCommand())
	addSection(root, "Run the services apart:", serveCommand(services), certsCommand(services), healthCommand(), balanceCommand(), decodeCommand())
	addCompletions(root)
	return root
}

// addSection adds commands that the help lists under one title.
func addSection(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// group is a command that only holds others, and fails on one that it lacks.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: noOtherCommand,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

func noOtherCommand(cmd *cobra.Command, args []string) error {
	if err := cobra.NoArgs(cmd, args); err != nil {
		return pointToHelp(cmd, err)
	}
	return nil
}

func pointToHelp(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// exactly accepts n arguments, and otherwise shows how the command is used.
func exactly(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}
