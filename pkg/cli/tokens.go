package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

func tokensCommand() *cobra.Command {
	return group("tokens", "Credentials for outside callers", tokensMintCommand(), tokensListCommand(), tokensRevokeCommand())
}

func tokensMintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "mint --label LABEL (--agent NAME... | --all-agents)", Short: "Make a token, and print it this once", Args: exactly(0),
	}
	req := &authv1.MintTokenRequest{Reach: &callerv1.Reach{}}
	cmd.Flags().StringVar(&req.Label, "label", "", "who holds the token; it appears in thread names and the audit trail")
	cmd.Flags().StringSliceVar(&req.Reach.Agents, "agent", nil, "an agent that it reaches, by `NAME`; repeat for more")
	cmd.Flags().BoolVar(&req.Reach.AllAgents, "all-agents", false, "reach every published agent, now and later")
	cmd.Flags().StringSliceVar(&req.Reach.Servers, "server", nil, "a re-published MCP server that it reaches, by `NAME`; repeat for more")
	cmd.Flags().Func("ttl", "its `lifetime`, such as 24h or 30d (default: external_access.token_ttl_days)", func(text string) error {
		ttl, err := parseSpan(text)
		req.Ttl = durationpb.New(ttl)
		return err
	})
	_ = cmd.MarkFlagRequired("label") // fails only for a flag that does not exist
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		resp, err := authv1.NewAuthServiceClient(s).MintToken(ctx, req)
		if err != nil {
			return err
		}
		note("Token %s works until %s. It is shown this once.", resp.GetToken().GetId(), when(timeOf(resp.GetToken().GetExpires())))
		_, err = fmt.Println(resp.GetSecret())
		return err
	})
	return cmd
}

// parseSpan reads a duration that may start with days: 90m, 30d, 1d12h.
func parseSpan(text string) (time.Duration, error) {
	inHours := text
	if days, rest, found := strings.Cut(text, "d"); found {
		if n, err := strconv.ParseFloat(days, 64); err == nil {
			inHours = fmt.Sprintf("%fh%s", 24*n, rest)
		}
	}
	span, err := time.ParseDuration(inHours)
	if err != nil || span <= 0 {
		return 0, fmt.Errorf("%q is not a length of time such as 90m, 24h or 30d", text)
	}
	return span, nil
}

type tokenRow struct {
	ID        string    `json:"id"`
	Label     string    `json:"label"`
	Agents    []string  `json:"agents"`
	AllAgents bool      `json:"all_agents"`
	Servers   []string  `json:"servers"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires"`
	Expired   bool      `json:"expired"`
	LastUsed  time.Time `json:"last_used,omitzero"`
}

func newTokenRow(t *authv1.Token) tokenRow {
	reach, expires := t.GetReach(), timeOf(t.GetExpires())
	return tokenRow{
		ID: t.GetId(), Label: t.GetLabel(), Agents: reach.GetAgents(), AllAgents: reach.GetAllAgents(), Servers: reach.GetServers(),
		Created: timeOf(t.GetCreated()), Expires: expires, Expired: time.Now().After(expires), LastUsed: timeOf(t.GetLastUsed()),
	}
}

func (r tokenRow) cells() []string {
	reach, expires := slices.Clone(r.Agents), when(r.Expires)
	if r.AllAgents {
		reach = append(reach, "all agents")
	}
	for _, server := range r.Servers {
		reach = append(reach, "server:"+server)
	}
	if r.Expired {
		expires = "expired"
	}
	return []string{r.ID, r.Label, strings.Join(reach, ", "), expires, when(r.LastUsed)}
}

func tokensListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the tokens", Args: exactly(0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		resp, err := authv1.NewAuthServiceClient(s).ListTokens(ctx, &authv1.ListTokensRequest{})
		if err != nil {
			return err
		}
		var rows []tokenRow
		for _, token := range resp.GetTokens() {
			rows = append(rows, newTokenRow(token))
		}
		return listing[tokenRow]{
			empty:   "There are no tokens; `parley tokens mint --label LABEL --agent NAME` makes one.",
			columns: []string{"ID", "LABEL", "REACH", "EXPIRES", "LAST USED"},
			cells:   tokenRow.cells,
		}.print(rows, *asJSON)
	})
	return cmd
}

func tokensRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revoke ID", Short: "End a token now", Args: exactly(1),
		RunE: withStack(func(ctx context.Context, s *stack, args []string) error {
			if _, err := authv1.NewAuthServiceClient(s).RevokeToken(ctx, &authv1.RevokeTokenRequest{Id: args[0]}); err != nil {
				return err
			}
			note("Revoked.")
			return nil
		}),
	}
}
