package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/chat"
	"github.com/parley-agents/parley/pkg/config"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/home"
)

func chatCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "chat", Short: "Talk with an agent that works in this directory", Args: exactly(0),
		Long: "Talk with an agent that works in this directory. /help lists the commands and keys.\n" +
			"Without a terminal, each line of standard input is a message, and standard output gets the replies.",
	}
	o := talkFlags(cmd)
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		dir, err := home.Find()
		if err != nil {
			return err
		}
		o.History = dir.Data("chat-history")
		if o.Thread != "" && !cmd.Flags().Changed("agent") {
			if o.Agent, err = s.agentOf(ctx, o.Thread); err != nil {
				return err
			}
		}
		return s.talk(ctx, *o, func(o chat.Options) error { return asSignal(ctx, chat.Run(ctx, o)) })
	})
	return cmd
}

func talkFlags(cmd *cobra.Command) *chat.Options {
	o := &chat.Options{}
	cmd.Flags().StringVar(&o.Agent, "agent", config.DefaultAgent, "the agent to talk to")
	cmd.Flags().StringVar(&o.Thread, "thread", "", "the thread to continue (default: a new one)")
	cmd.Flags().DurationVar(&o.Timeout, "timeout", 0, "stop waiting for a turn after this long, as in 90s")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if o.Timeout < 0 {
			return errors.New("--timeout cannot be negative; give a time such as 90s, or leave it out for no limit")
		}
		return nil
	}
	return o
}

// agentOf is the agent that last had a thread of this name.
func (s *stack) agentOf(ctx context.Context, thread string) (string, error) {
	resp, err := runtimev1.NewRuntimeServiceClient(s).ListThreads(ctx, &runtimev1.ListThreadsRequest{Search: thread})
	for _, t := range resp.GetThreads() {
		if t.GetName() == thread || t.GetKey() == thread {
			return t.GetAgent(), nil
		}
	}
	return config.DefaultAgent, err
}

// talk readies the project, the workspace, the tools and the model, and runs a conversation.
func (s *stack) talk(ctx context.Context, o chat.Options, run func(chat.Options) error) (err error) {
	if o.Project, err = s.project(ctx); err != nil {
		return err
	}
	if o.Workspace, err = s.workspace(ctx); err != nil {
		return err
	}
	if _, err := s.awaitTools(ctx, o.Agent, o.Project, true); err != nil {
		return err
	}
	if err := s.explainModel(ctx, o.Agent); err != nil {
		return err
	}
	if dir, err := s.currentDir(); err == nil && o.Workspace != "" {
		o.Dir = cmp.Or(o.Project, dir)
	}
	link := &link{stack: s}
	defer link.close()
	o.Stack, o.CanAsk = link, canAsk()
	return run(o)
}

// asSignal makes a Ctrl-C that was read as a key end the command as the signal does.
func asSignal(ctx context.Context, err error) error {
	if !errors.Is(err, chat.ErrInterrupted) {
		return err
	}
	if ctx.Err() == nil && syscall.Kill(os.Getpid(), syscall.SIGINT) == nil {
		<-ctx.Done()
	}
	return errReported
}
