package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/endpoint"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

func agentsCommand() *cobra.Command {
	return group("agents", "Add agents, and publish them to outside callers",
		agentsListCommand(), agentsAddCommand(), agentsRemoveCommand(), agentsPublishCommand(), agentsUnpublishCommand())
}

type agentRow struct {
	Name         string   `json:"name"`
	Description  string   `json:"description"`
	Model        string   `json:"model"`
	Profile      string   `json:"profile"`
	Doors        []string `json:"doors"`
	ClosedDoors  []string `json:"closed_doors"`
	OutsideTools []string `json:"outside_tools"`
}

func (r agentRow) cells() []string {
	doors := slices.Clone(r.Doors)
	for i, door := range doors {
		if slices.Contains(r.ClosedDoors, door) {
			doors[i] += " (door closed)"
		}
	}
	return []string{r.Name, cmp.Or(r.Model, "default"), r.Profile, cmp.Or(strings.Join(doors, ", "), "-"), oneLine(r.Description, 60)}
}

func agentsListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the agents", Args: exactly(0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		resp, err := configv1.NewConfigServiceClient(s).ListAgents(ctx, &configv1.ListAgentsRequest{})
		if err != nil {
			return err
		}
		var rows []agentRow
		for _, a := range resp.GetAgents() {
			rows = append(rows, agentRow{a.GetName(), a.GetDescription(), a.GetModel(), a.GetProfile(), a.GetDoors(), a.GetClosedDoors(), a.GetOutsideTools()})
		}
		return listing[agentRow]{columns: []string{"NAME", "MODEL", "PROFILE", "PUBLISHED", "DESCRIPTION"}, cells: agentRow.cells}.print(rows, *asJSON)
	})
	return cmd
}

func agentsAddCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "add NAME", Short: "Make an agent, and print the path of its file", Args: exactly(1)}
	req := &configv1.AddAgentRequest{}
	cmd.Flags().StringVar(&req.Description, "description", "", "what the agent is for")
	cmd.Flags().StringVar(&req.Model, "model", "", "provider:model, if not the default")
	cmd.Flags().BoolVar(&req.Inherit, "inherit", false, "take a removed agent's name, with its threads, workspace, saved rules, members and tokens")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, args []string) error {
		req.Name = args[0]
		resp, err := configv1.NewConfigServiceClient(s).AddAgent(ctx, req)
		if err = s.edited(ctx, err); err != nil {
			return err
		}
		fmt.Println(printable(resp.GetFile()))
		note("Added %s. Write its prompt in that file, and try it with `parley ask --agent %[1]s`.", args[0])
		return nil
	})
	return cmd
}

func agentsRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Put an agent's file aside, and keep its threads and workspace", Args: exactly(1),
		RunE: withStack(func(ctx context.Context, s *stack, args []string) error {
			resp, err := configv1.NewConfigServiceClient(s).RemoveAgent(ctx, &configv1.RemoveAgentRequest{Name: args[0]})
			if err = s.edited(ctx, err); err == nil {
				note("Removed %s. Its file is now %s.", args[0], printable(resp.GetFile()))
			}
			return err
		}),
	}
}

func agentsPublishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "publish NAME [--mcp] [--a2a] --description TEXT [--tool GLOB…]", Short: "Offer an agent to outside callers, and print its endpoints",
		DisableFlagsInUseLine: true,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("tool") {
				args = args[:min(len(args), 1)] // the rest are more globs
			}
			return exactly(1)(cmd, args)
		},
	}
	req := &configv1.PublishAgentRequest{}
	mcp := cmd.Flags().Bool("mcp", false, "at the MCP door (the default)")
	a2a := cmd.Flags().Bool("a2a", false, "at the A2A door")
	cmd.Flags().StringVar(&req.Description, "description", "", "what outside callers are told about the agent")
	cmd.Flags().StringSliceVar(&req.Tools, "tool", nil, "a tool or glob that outside callers' turns may use; none unless named")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, args []string) error {
		req.Name, req.Tools = args[0], append(req.Tools, args[1:]...)
		if *mcp || !*a2a && !cmd.Flags().Changed("mcp") {
			req.Doors = append(req.Doors, "mcp")
		}
		if *a2a {
			req.Doors = append(req.Doors, "a2a")
		}
		resp, err := configv1.NewConfigServiceClient(s).PublishAgent(ctx, req)
		if err = s.edited(ctx, err); err == nil {
			s.showPublished(resp.GetAgent())
		}
		return err
	})
	return cmd
}

func (s *stack) showPublished(a *configv1.Agent) {
	at := endpoint.Of(s.status.GetPublicUrl(), a.GetName())
	if slices.Contains(a.GetDoors(), "mcp") {
		fmt.Printf("MCP  %s  (tool %s)\n", at.MCP, at.Tool)
	}
	if slices.Contains(a.GetDoors(), "a2a") {
		fmt.Printf("A2A  %s\n", at.A2A)
	}
	for _, door := range a.GetClosedDoors() {
		note("The %s door is still closed; `parley doors open %s` opens it.", strings.ToUpper(door), door)
	}
	note("An outside caller's turn may use %s.", cmp.Or(strings.Join(a.GetOutsideTools(), ", "), "no tools; --tool names some"))
	note("A caller needs a token: `parley tokens mint --label LABEL --agent %s`.", a.GetName())
}

func agentsUnpublishCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unpublish NAME", Short: "Take an agent off every door", Args: exactly(1),
		RunE: withStack(func(ctx context.Context, s *stack, args []string) error {
			_, err := configv1.NewConfigServiceClient(s).UnpublishAgent(ctx, &configv1.UnpublishAgentRequest{Name: args[0]})
			if err = s.edited(ctx, err); err == nil {
				note("Outside callers cannot reach %s.", args[0])
			}
			return err
		}),
	}
}

// edited returns an edit's error, or else waits until the edit is in force.
func (s *stack) edited(ctx context.Context, err error) error {
	if err != nil {
		return err
	}
	return s.refresh(ctx)
}
