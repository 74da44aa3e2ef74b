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
	req := &authv1.MintTokenRequest{Reach: reachFlags(cmd)}
	cmd.Flags().StringVar(&req.Label, "label", "", "who holds the token; it appears in thread names and the audit trail")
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

func reachFlags(cmd *cobra.Command) *callerv1.Reach {
	reach := &callerv1.Reach{}
	cmd.Flags().StringSliceVar(&reach.Agents, "agent", nil, "an agent that it reaches, by `NAME`; repeat for more")
	cmd.Flags().BoolVar(&reach.AllAgents, "all-agents", false, "reach every published agent, now and later")
	cmd.Flags().StringSliceVar(&reach.Servers, "server", nil, "a re-published MCP server that it reaches, by `NAME`; repeat for more")
	return reach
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
	Kind      string    `json:"kind"`
	Use       string    `json:"use,omitempty"`
	ClientID  string    `json:"client_id,omitempty"`
	Resource  string    `json:"resource,omitempty"`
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
	r := tokenRow{
		Kind: "minted", ClientID: t.GetClientId(), Resource: t.GetResource(),
		ID: t.GetId(), Label: t.GetLabel(), Agents: reach.GetAgents(), AllAgents: reach.GetAllAgents(), Servers: reach.GetServers(),
		Created: timeOf(t.GetCreated()), Expires: expires, Expired: time.Now().After(expires), LastUsed: timeOf(t.GetLastUsed()),
	}
	if use, isOAuth := strings.CutPrefix(t.GetKind().String(), "TOKEN_KIND_OAUTH_"); isOAuth {
		r.Kind, r.Use = "oauth", strings.ToLower(use)
	}
	return r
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
	kind := r.Kind
	if r.Use != "" {
		kind = "OAuth " + r.Use
	}
	return []string{r.ID, r.Label, kind, strings.Join(reach, ", "), expires, when(r.LastUsed)}
}

func tokensListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the tokens", Args: exactly(0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		rows, err := allPages(newTokenRow, func(page string) ([]*authv1.Token, string, error) {
			resp, err := authv1.NewAuthServiceClient(s).ListTokens(ctx, &authv1.ListTokensRequest{PageSize: largePage, PageToken: page})
			return resp.GetTokens(), resp.GetNextPageToken(), err
		})
		if err != nil {
			return err
		}
		slices.Reverse(rows) // a terminal shows the end
		return listing[tokenRow]{
			empty:   "There are no tokens; `parley tokens mint --label LABEL --agent NAME` makes one.",
			columns: []string{"ID", "LABEL", "KIND", "REACH", "EXPIRES", "LAST USED"},
			cells:   tokenRow.cells,
		}.print(rows, *asJSON)
	})
	return cmd
}

const largePage = 1000

// allPages makes a row of each item of a listing that comes in pages.
func allPages[T, R any](row func(T) R, read func(page string) (items []T, next string, err error)) (rows []R, err error) {
	for page, more := "", true; more && err == nil; more = page != "" {
		var items []T
		items, page, err = read(page)
		for _, item := range items {
			rows = append(rows, row(item))
		}
	}
	return rows, err
}

func tokensRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revoke ID", Short: "End a token, within a second; either token of an OAuth sign-in ends both", Args: exactly(1),
		RunE: withStack(func(ctx context.Context, s *stack, args []string) error {
			if _, err := authv1.NewAuthServiceClient(s).RevokeToken(ctx, &authv1.RevokeTokenRequest{Id: args[0]}); err != nil {
				return err
			}
			note("Revoked.")
			return nil
		}),
	}
}
