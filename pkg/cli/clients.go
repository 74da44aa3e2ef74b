package cli

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
)

func clientsCommand() *cobra.Command {
	return group("clients", "Manage the applications that sign in with OAuth",
		clientsListCommand(), clientsForgetCommand(), clientsWaitingCommand(), clientsAllowCommand(), clientsDeclineCommand())
}

type clientRow struct {
	ID           string    `json:"id"`
	Name         string    `json:"name"`
	RedirectURIs []string  `json:"redirect_uris"`
	Confidential bool      `json:"confidential"`
	SignIns      int32     `json:"sign_ins"`
	Created      time.Time `json:"created"`
	Allowed      time.Time `json:"allowed,omitzero"`
}

func newClientRow(c *authv1.Client) clientRow {
	return clientRow{
		ID: c.GetId(), Name: c.GetName(), RedirectURIs: c.GetRedirectUris(), Confidential: c.GetConfidential(), SignIns: c.GetSignIns(),
		Created: timeOf(c.GetCreated()), Allowed: timeOf(c.GetAllowed()),
	}
}

func (r clientRow) cells() []string {
	return []string{r.ID, r.Name, strconv.Itoa(int(r.SignIns)), when(r.Allowed), strings.Join(r.RedirectURIs, " ")}
}

func clientsListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the applications", Args: exactly(0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		rows, err := allPages(newClientRow, func(page string) ([]*authv1.Client, string, error) {
			resp, err := authv1.NewOAuthServiceClient(s).ListClients(ctx, &authv1.ListClientsRequest{PageSize: largePage, PageToken: page})
			return resp.GetClients(), resp.GetNextPageToken(), err
		})
		if err != nil {
			return err
		}
		return listing[clientRow]{
			empty:   "No application has signed in. Give one the address that `parley agents publish` prints.",
			columns: []string{"ID", "NAME", "SIGN-INS", "LAST ALLOWED", "REDIRECTS"},
			cells:   clientRow.cells,
		}.print(rows, *asJSON)
	})
	return cmd
}

func clientsForgetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "forget ID", Short: "Forget an application, and revoke every token that it holds", Args: exactly(1),
		RunE: withStack(func(ctx context.Context, s *stack, args []string) error {
			resp, err := authv1.NewOAuthServiceClient(s).ForgetClient(ctx, &authv1.ForgetClientRequest{Id: args[0]})
			if err == nil {
				note("Forgotten. Sign-ins revoked: %d.", resp.GetRevoked())
			}
			return err
		}),
	}
}

type consentRow struct {
	ID          string    `json:"id"`
	Code        string    `json:"code"`
	ClientID    string    `json:"client_id"`
	Name        string    `json:"name"`
	RedirectURI string    `json:"redirect_uri"`
	Resource    string    `json:"resource"`
	Scopes      []string  `json:"scopes"`
	From        string    `json:"from"`
	Expires     time.Time `json:"expires"`
}

func newConsentRow(c *authv1.Consent) consentRow {
	return consentRow{
		ID: c.GetId(), Code: c.GetShortCode(), ClientID: c.GetClient().GetId(), Name: c.GetClient().GetName(), RedirectURI: c.GetRedirectUri(),
		Resource: c.GetResource(), Scopes: oauthwire.Scopes(c.GetAsked()), From: c.GetClientIp(), Expires: timeOf(c.GetExpires()),
	}
}

func (r consentRow) cells() []string {
	return []string{r.Code, r.Name, oneLine(strings.Join(r.Scopes, " "), 60), r.From, r.RedirectURI}
}

func clientsWaitingCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "waiting", Short: "List the requests to sign in that wait for an administrator", Args: exactly(0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		resp, err := authv1.NewOAuthServiceClient(s).ListConsents(ctx, &authv1.ListConsentsRequest{})
		if err != nil {
			return err
		}
		var rows []consentRow
		for _, consent := range resp.GetConsents() {
			rows = append(rows, newConsentRow(consent))
		}
		return listing[consentRow]{
			empty:   "No request to sign in is waiting.",
			columns: []string{"CODE", "CALLS ITSELF", "ASKS FOR", "FROM", "ANSWER GOES TO"},
			cells:   consentRow.cells,
		}.print(rows, *asJSON)
	})
	return cmd
}

func clientsAllowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "allow CODE (--agent NAME... | --all-agents)", Short: "Let in the application whose page shows this code", Args: exactly(1),
	}
	cmd.RunE = decideConsent("Allowed", &authv1.DecideConsentRequest{Allow: true, Reach: reachFlags(cmd)})
	return cmd
}

func clientsDeclineCommand() *cobra.Command {
	return &cobra.Command{
		Use: "decline CODE", Short: "Turn down a request to sign in", Args: exactly(1), RunE: decideConsent("Declined", &authv1.DecideConsentRequest{}),
	}
}

func decideConsent(done string, req *authv1.DecideConsentRequest) func(*cobra.Command, []string) error {
	return withStack(func(ctx context.Context, s *stack, args []string) error {
		req.Id = args[0]
		resp, err := authv1.NewOAuthServiceClient(s).DecideConsent(ctx, req)
		if c := resp.GetConsent(); err == nil {
			note("%s %q. The answer goes to %s.", done, c.GetClient().GetName(), c.GetRedirectUri())
		}
		return err
	})
}
