package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/config"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/turn"
)

func askCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: `ask "TEXT"`, Short: "Ask an agent, and print its reply", Args: cobra.MinimumNArgs(1),
		Long: "Ask an agent, and print its reply. With - as the text, it is read from standard input.\n" +
			"Ctrl-C cancels the turn. After --timeout the turn goes on; `parley threads show` has the reply.",
	}
	req := &runtimev1.AskRequest{}
	cmd.Flags().StringVar(&req.Agent, "agent", config.DefaultAgent, "the agent to ask")
	cmd.Flags().StringVar(&req.Thread, "thread", "", "the thread to continue (default: a new one)")
	timeout := cmd.Flags().Duration("timeout", 0, "stop waiting after this long, as in 90s")
	images := cmd.Flags().StringArray("image", nil, "an image `FILE` to send with the text")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, args []string) (err error) {
		if *timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		req.Thread = cmp.Or(req.Thread, "ask-"+strings.ToLower(rand.Text()[:8]))
		if err := fillMessage(req, args, *images); err != nil {
			return err
		}
		if req.Project, err = s.project(ctx); err != nil {
			return err
		}
		if _, err := s.awaitTools(ctx, req.GetAgent(), req.GetProject(), true); err != nil {
			return err
		}
		if err := s.explainModel(ctx, req.GetAgent()); err != nil {
			return err
		}
		return s.ask(ctx, req)
	})
	return cmd
}

func fillMessage(req *runtimev1.AskRequest, args, images []string) error {
	if req.Text = strings.Join(args, " "); req.Text == "-" {
		text, err := io.ReadAll(io.LimitReader(os.Stdin, rpc.MaxMessage/2))
		if err != nil {
			return err
		}
		req.Text = string(text)
	}
	req.Text = strings.ToValidUTF8(req.Text, "\uFFFD")
	for _, path := range images {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		image, ok := toolresult.NewImage(data)
		if !ok {
			return fmt.Errorf("%s is not a PNG, JPEG, GIF or WebP image of at most 3 MiB", path)
		}
		req.Images = append(req.Images, image)
	}
	return nil
}

func (s *stack) ask(ctx context.Context, req *runtimev1.AskRequest) error {
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt)
	defer signal.Stop(interrupted)

	view := newTurnView(ctx, s)
	req.Live = true
	follower := turn.Follower{
		Runtime: runtimev1.NewRuntimeServiceClient(s), Request: req, OnUpdate: view.show,
		OnLost: func(error) { view.note("Lost Parley. The turn is stored, and goes on when Parley is back; waiting.") },
	}
	ended, err := follower.Run(ctx)
	switch {
	case err == nil && ended.GetOutcome() == threadv1.Outcome_OUTCOME_DONE:
		return view.reply(ended.GetText())
	case err == nil:
		view.endLine()
		return errors.New(ended.GetText())
	case len(interrupted) > 0:
		view.endLine()
		return s.cancelAsk(ctx, req)
	case follower.Accepted() && errors.Is(ctx.Err(), context.DeadlineExceeded):
		view.endLine()
		return fmt.Errorf("timed out, and the turn goes on; see `parley threads show %s`, or `parley threads cancel %[1]s`", req.GetThread())
	case errors.Is(err, turn.ErrUnconfirmed):
		return fmt.Errorf("%w. Before you ask again, see in `parley threads show %s` that it did not get through", err, req.GetThread())
	default:
		return err
	}
}

func (s *stack) cancelAsk(ctx context.Context, req *runtimev1.AskRequest) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_, err := runtimev1.NewRuntimeServiceClient(s).CancelThread(ctx,
		&runtimev1.CancelThreadRequest{Thread: req.GetThread(), Agent: req.GetAgent(), RequestId: req.GetId()})
	if err != nil {
		note("The turn was not cancelled: %s", rpc.Message(err))
	} else {
		note("Cancelled.")
	}
	return errReported
}
