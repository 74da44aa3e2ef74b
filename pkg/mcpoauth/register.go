package mcpoauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/parley-agents/parley/pkg/excerpt"
)

const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
)

// register finds Parley a client id: the configured one, a client ID metadata
// document, or a new one. A new one is made for each sign-in, because the
// redirect's port changes and providers forget unused clients.
func (c *Client) register(ctx context.Context, p *provider, redirectURL string, scopes []string) (registration, error) {
	r := registration{
		Issuer: p.Issuer, TokenURL: p.TokenEndpoint, RevocationURL: p.RevocationEndpoint,
		AuthStyle: oauth2.AuthStyleInParams, Scopes: scopes,
	}
	if !c.settings.OmitResource {
		r.Resource = cmp.Or(p.resource.Resource, origin(c.server)+c.server.EscapedPath())
	}
	switch {
	case c.settings.ClientID != "":
		r.ClientID = c.settings.ClientID
		if c.settings.ClientSecret != "" {
			r.AuthStyle = secretStyle(p.TokenEndpointAuthMethodsSupported...)
		}
	case c.settings.ClientMetadataURL != "" && (p.ClientIDMetadataDocumentSupported || c.settings.TokenURL != ""):
		r.ClientID = c.settings.ClientMetadataURL
	case p.RegistrationEndpoint != "":
		return r, c.enrol(ctx, p, redirectURL, &r)
	default:
		return r, fmt.Errorf("the provider does not register clients by itself; register one there with the redirect %s, and set oauth.clientId and oauth.callbackPort", redirectURL)
	}
	return r, nil
}

// enrol is dynamic client registration (RFC 7591).
func (c *Client) enrol(ctx context.Context, p *provider, redirectURL string, r *registration) error {
	wish := &oauthex.ClientRegistrationMetadata{
		ClientName: "Parley", ApplicationType: "native", RedirectURIs: []string{redirectURL},
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		TokenEndpointAuthMethod: preferredMethod(p.TokenEndpointAuthMethodsSupported), Scope: strings.Join(r.Scopes, " "),
	}
	if u, err := url.Parse(redirectURL); err == nil && u.Scheme == "https" && !isLoopback(u) {
		wish.ApplicationType = "web"
	}
	if len(p.GrantTypesSupported) > 0 && !slices.Contains(p.GrantTypesSupported, "refresh_token") {
		wish.GrantTypes = wish.GrantTypes[:1]
	}
	client, err := oauthex.RegisterClient(ctx, p.RegistrationEndpoint, wish, c.poster())
	if errors.Is(err, errForbidden) {
		return err
	} else if err != nil {
		return fmt.Errorf("the provider did not register Parley (%s); register a client there, and set oauth.clientId", excerpt.Of(err.Error(), maxQuoted))
	}
	c.reveal(client.ClientSecret)
	r.ClientID = client.ClientID
	if method := cmp.Or(client.TokenEndpointAuthMethod, wish.TokenEndpointAuthMethod); client.ClientSecret != "" && client.TokenEndpointAuthMethod != authNone {
		r.ClientSecret, r.AuthStyle = client.ClientSecret, secretStyle(method)
	}
	return nil
}

func preferredMethod(supported []string) string {
	for _, method := range []string{authNone, authBasic, authPost} {
		if slices.Contains(supported, method) {
			return method
		}
	}
	return authNone
}

func secretStyle(supported ...string) oauth2.AuthStyle {
	switch {
	case slices.Contains(supported, authBasic):
		return oauth2.AuthStyleInHeader
	case slices.Contains(supported, authPost):
		return oauth2.AuthStyleInParams
	}
	return oauth2.AuthStyleAutoDetect
}

// scopes are the owner's, or else the challenge's, or else all that the server
// lists. A step-up adds to those of the present grant.
func (c *Client) scopes(p *provider, ch challenge, present *grant) []string {
	scopes := slices.Clone(c.settings.Scopes)
	if len(scopes) == 0 || ch.StepUp {
		scopes = append(scopes, ch.Scopes...)
	}
	if len(scopes) == 0 {
		scopes = append(scopes, p.resource.ScopesSupported...)
	}
	if ch.StepUp && present != nil {
		scopes = append(scopes, present.Client.Scopes...)
	}
	// Asked for alone, it would replace the provider's default scopes.
	if len(scopes) > 0 && slices.Contains(p.ScopesSupported, "offline_access") {
		scopes = append(scopes, "offline_access")
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}
