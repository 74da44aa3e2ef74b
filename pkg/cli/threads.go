package cli

import (
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
)

func threadsCommand() *cobra.Command {
	return group("threads", "See and cancel conversations", threadsListCommand(), threadsShowCommand(), threadsCancelCommand())
}

type threadRow struct {
	Name      string    `json:"name"`
	Title     string    `json:"title"`
	Agent     string    `json:"agent"`
	Principal string    `json:"principal"`
	Key       string    `json:"key"`
	State     string    `json:"state"`
	Turns     uint32    `json:"turns"`
	Updated   time.Time `json:"updated"`
}

func threadsListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Show threads, the most recently used first", Args: exactly(0)}
	req, asJSON := &runtimev1.ListThreadsRequest{}, jsonFlag(cmd)
	cmd.Flags().StringVar(&req.Agent, "agent", "", "only this agent's")
	cmd.Flags().StringVar(&req.Search, "search", "", "only those with this text in their name or title")
	cmd.Flags().Uint32Var(&req.Limit, "limit", 0, "at most this many (default: all)")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		resp, err := runtimev1.NewRuntimeServiceClient(s).ListThreads(ctx, req)
		if err != nil {
			return err
		}
		var rows []threadRow
		for _, t := range resp.GetThreads() {
			rows = append(rows, threadRow{t.GetName(), t.GetTitle(), t.GetAgent(), t.GetPrincipal(), t.GetKey(), t.GetState(), t.GetTurns(), timeOf(t.GetUpdated())})
		}
		return listing[threadRow]{
			empty:   "There are no threads. `parley ask \"TEXT\"` starts one.",
			columns: []string{"NAME", "AGENT", "STATE", "TURNS", "UPDATED"},
			cells: func(r threadRow) []string {
				return []string{r.Name, r.Agent, r.State, strconv.Itoa(int(r.Turns)), when(r.Updated)}
			},
		}.print(rows, *asJSON)
	})
	return cmd
}

func threadsCancelCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cancel NAME", Short: "Cancel a thread's unfinished turns, down to the running tool", Args: exactly(1)}
	agent := cmd.Flags().String("agent", "", "whose thread, if several have this name")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, args []string) error {
		resp, err := runtimev1.NewRuntimeServiceClient(s).CancelThread(ctx, &runtimev1.CancelThreadRequest{Thread: args[0], Agent: *agent})
		switch {
		case err != nil:
		case resp.GetTurns() == 0:
			note("The thread has no unfinished turn.")
		default:
			note("Cancelled %d turn(s).", resp.GetTurns())
		}
		return err
	})
	return cmd
}
