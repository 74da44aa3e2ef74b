package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

const a2aNotServed = "This version of Parley serves only the MCP door: the A2A setting is saved, but nothing answers there."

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
			switch err = s.edited(ctx, err); {
			case err != nil:
			case !req.GetOpen():
				note("The %s door is closed.", strings.ToUpper(req.GetDoor()))
			case req.GetDoor() == "a2a":
				note(a2aNotServed)
			case len(resp.GetAgents()) == 0:
				note("The MCP door is open at %s/api/mcp. No agent is published yet; see `parley agents publish --help`.", s.status.GetPublicUrl())
			default:
				note("The MCP door is open at %s/api/mcp, for %s.", s.status.GetPublicUrl(), strings.Join(resp.GetAgents(), ", "))
			}
			return err
		}),
	}
}
