package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/endpoint"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

func doorsCommand() *cobra.Command {
	return group("doors", "The switches that let outside callers in",
		doorCommand("open", "Let callers with a token reach the published agents"),
		doorCommand("close", "Turn every outside caller away"))
}

func doorCommand(verb, short string) *cobra.Command {
	return &cobra.Command{
		Use: verb + " mcp|a2a", Short: short, Args: exactly(1), ValidArgs: []string{"mcp", "a2a"},
		RunE: withStack(func(ctx context.Context, s *stack, args []string) error {
			req := &configv1.SetDoorRequest{Door: strings.ToLower(args[0]), Open: verb == "open"}
			resp, err := configv1.NewConfigServiceClient(s).SetDoor(ctx, req)
			at := endpoint.Of(s.status.GetPublicUrl(), "<agent>")
			name, address := strings.ToUpper(req.GetDoor()), at.MCP
			if req.GetDoor() == "a2a" {
				address = at.A2A
			}
			switch err = s.edited(ctx, err); {
			case err != nil:
			case !req.GetOpen():
				note("The %s door is closed.", name)
			case len(resp.GetAgents()) == 0:
				note("The %s door is open at %s. No agent is published yet; see `parley agents publish --help`.", name, address)
			default:
				note("The %s door is open at %s, for %s.", name, address, strings.Join(resp.GetAgents(), ", "))
			}
			return err
		}),
	}
}
