package mcpoauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/parley-agents/parley/pkg/mcpclient"
)

const (
	maxDocument  = 1 << 20
	exchangeTime = 15 * time.Second
)

// challenge is what a server's WWW-Authenticate header asks for.
type challenge struct {
	MetadataURL string   `json:"metadata_url,omitempty"`
	Scopes      []string `json:"scopes,omitempty"`
	// StepUp says that the token was good but lacks these scopes.
	StepUp bool `json:"step_up,omitzero"`
}

func parseChallenge(resp *http.Response) challenge {
	all, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("Www-Authenticate")) // the well-known addresses remain
	for _, ch := range all {
		if ch.Scheme == "bearer" {
			return challenge{ch.Params["resource_metadata"], strings.Fields(ch.Params["scope"]), ch.Params["error"] == "insufficient_scope"}
		}
	}
	return challenge{}
}

// provoke asks the server for its challenge, with a request that does nothing.
func (c *Client) provoke(ctx context.Context) challenge {
	ctx, cancel := context.WithTimeout(ctx, exchangeTime)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.server.String(), strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return challenge{}
	}
	for name, value := range c.cfg.Headers {
		req.Header.Set(name, value)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	resp, err := c.direct.RoundTrip(req)
	if err != nil {
		return challenge{}
	}
	defer resp.Body.Close()
	return parseChallenge(resp)
}

// provider is what discovery finds.
type provider struct {
	oauthex.AuthServerMeta
	resource oauthex.ProtectedResourceMetadata
}

func (c *Client) discover(ctx context.Context, ch challenge) (*provider, error) {
	p := new(provider)
	err := c.findResource(ctx, ch, &p.resource)
	if c.settings.TokenURL != "" {
		if err != nil {
			p.resource = oauthex.ProtectedResourceMetadata{}
		}
		p.AuthorizationEndpoint, p.TokenEndpoint = c.settings.AuthorizationURL, c.settings.TokenURL
		return p, nil
	}
	if err == nil {
		err = c.findIssuer(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	return p, cmp.Or(c.guard.checkLink(ctx, p.AuthorizationEndpoint), c.guard.checkLink(ctx, p.TokenEndpoint))
}

// findResource reads the server's own document (RFC 9728), if it has one.
func (c *Client) findResource(ctx context.Context, ch challenge, doc *oauthex.ProtectedResourceMetadata) error {
	root := origin(c.server) + "/.well-known/oauth-protected-resource"
	addresses := []string{root + strings.TrimSuffix(c.server.EscapedPath(), "/"), root}
	if ch.MetadataURL != "" {
		addresses = slices.Insert(addresses, 0, ch.MetadataURL)
	}
	found, err := firstDocument(ctx, c.guard, addresses, doc, func() bool { return doc.Resource != "" })
	if found && !covers(doc.Resource, c.server) {
		return fmt.Errorf("the server's sign-in metadata is for another resource, %q; check the server's url", doc.Resource)
	}
	return err
}

// covers reports whether a resource is the server, or a path that holds it.
func covers(resource string, server *url.URL) bool {
	u, err := url.Parse(resource)
	return err == nil && mcpclient.SameOrigin(u, server) && strings.HasPrefix(server.Path+"/", strings.TrimSuffix(u.Path, "/")+"/")
}

// findIssuer reads the authorization server's document (RFC 8414, or OpenID
// Connect's). Under 2025-03-26 the MCP server was its own, with default paths.
func (c *Client) findIssuer(ctx context.Context, p *provider) error {
	named := len(p.resource.AuthorizationServers) > 0
	issuer := origin(c.server)
	if named {
		issuer = p.resource.AuthorizationServers[0]
	}
	found, err := firstDocument(ctx, c.guard, issuerAddresses(issuer), &p.AuthServerMeta, func() bool { return p.TokenEndpoint != "" })
	const advice = "set oauth.clientId, oauth.authorizationUrl and oauth.tokenUrl"
	switch {
	case err != nil:
		return err
	case !found && named:
		return fmt.Errorf("the authorization server %q publishes no metadata; %s", issuer, advice)
	case !found:
		p.AuthorizationEndpoint, p.TokenEndpoint, p.RegistrationEndpoint = issuer+"/authorize", issuer+"/token", issuer+"/register"
	case strings.TrimSuffix(p.Issuer, "/") != strings.TrimSuffix(issuer, "/"):
		return fmt.Errorf("the metadata of %q claims to be that of %q; if you trust it, %s", issuer, p.Issuer, advice)
	// Entra and Cognito do PKCE without saying so, and need a configured client.
	case !slices.Contains(p.CodeChallengeMethodsSupported, "S256") && (len(p.CodeChallengeMethodsSupported) > 0 || c.settings.ClientID == ""):
		return fmt.Errorf("the authorization server %q does not offer PKCE with S256; if it has it all the same, %s", issuer, advice)
	}
	return nil
}

func issuerAddresses(issuer string) []string {
	u, err := url.Parse(issuer)
	if err != nil {
		return nil
	}
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	root, path := origin(u), strings.TrimSuffix(u.EscapedPath(), "/")
	return []string{root + oauth + path, root + openID + path, root + path + openID}
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

// firstDocument fills doc from the first address that has a usable one. If
// none has, it reports the first failure that may have hidden one.
func firstDocument[T any](ctx context.Context, via http.RoundTripper, addresses []string, doc *T, usable func() bool) (found bool, err error) {
	for _, address := range slices.Compact(addresses) {
		body, fetchErr := fetch(ctx, via, address)
		if json.Unmarshal(body, doc) == nil && usable() {
			return true, nil
		}
		*doc, err = *new(T), cmp.Or(err, fetchErr)
	}
	return false, err
}

// fetch returns neither a body nor an error if there is no such document.
func fetch(ctx context.Context, via http.RoundTripper, address string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, fmt.Errorf("read the sign-in metadata: %w", err)
	}
	req.Header.Set("Accept", "application/json")
	resp, err := (&http.Client{Transport: via, Timeout: exchangeTime}).Do(req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("read the sign-in metadata at %s: %w", req.URL.Host, wrapped.Err)
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode >= http.StatusInternalServerError:
		return nil, fmt.Errorf("read the sign-in metadata at %s: status %d; try again later", req.URL.Host, resp.StatusCode)
	case resp.StatusCode != http.StatusOK:
		return nil, nil
	}
	return io.ReadAll(io.LimitReader(resp.Body, maxDocument))
}
