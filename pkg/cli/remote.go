package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	remotev1 "github.com/parley-agents/parley/pkg/gen/parley/remote/v1"
)

type remoteStep struct {
	Step   string `json:"step"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

func remoteCommand() *cobra.Command {
	check := &cobra.Command{Use: "check AGENT NAME", Short: "Explain each step of reaching a remote agent, and send no message", Args: exactly(2)}
	asJSON := jsonFlag(check)
	check.RunE = withStack(func(ctx context.Context, s *stack, args []string) error {
		resp, err := remotev1.NewRemoteServiceClient(s).Check(ctx, &remotev1.CheckRequest{Agent: args[0], Name: args[1]})
		if err != nil {
			return err
		}
		return printRemoteSteps(resp.GetSteps(), args[1], *asJSON)
	})
	return group("remote", "Agents hosted elsewhere", check)
}

func printRemoteSteps(steps []*remotev1.Step, name string, asJSON bool) error {
	var rows []remoteStep
	var failure error
	for _, step := range steps {
		if rows = append(rows, remoteStep{step.GetName(), step.GetOk(), step.GetDetail()}); !step.GetOk() {
			failure = fmt.Errorf("%s fails at the step %q: %s", name, step.GetName(), oneLine(step.GetDetail(), 400))
		}
	}
	err := listing[remoteStep]{
		columns: []string{"STEP", "RESULT", "DETAIL"},
		cells: func(r remoteStep) []string {
			return []string{r.Step, map[bool]string{true: "ok", false: "failed"}[r.OK], r.Detail}
		},
	}.print(rows, asJSON)
	if err != nil {
		return err
	}
	return failure
}
