package mcpoauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/parley-agents/parley/pkg/excerpt"
)

// maxQuoted bounds the provider's words in an error.
const maxQuoted = 300

// refreshMargin is how long before its expiry a token is refreshed.
const refreshMargin = 30 * time.Second

// poster is the HTTP client for requests that carry credentials, which follow
// no redirect.
func (c *Client) poster() *http.Client {
	return &http.Client{
		Transport: c.guard, Timeout: exchangeTime,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (c *Client) secret(r registration) string {
	if r.ClientID == c.settings.ClientID {
		return c.settings.ClientSecret
	}
	return r.ClientSecret
}

// exchange asks the token endpoint for a grant. It goes through
// clientcredentials, the one part of x/oauth2 that takes any form: a refresh
// must name the resource too.
func (c *Client) exchange(ctx context.Context, r registration, form url.Values) (*grant, error) {
	if r.Resource != "" {
		form.Set("resource", r.Resource)
	}
	client := c.poster()
	if r.TokenURL == c.settings.TokenURL {
		client.Transport = c.direct
	}
	cfg := clientcredentials.Config{ClientID: r.ClientID, ClientSecret: c.secret(r), TokenURL: r.TokenURL, AuthStyle: r.AuthStyle, EndpointParams: form}
	token, err := cfg.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, &tokenError{refusal.Response.StatusCode, refusal.ErrorCode, refusal.ErrorDescription}
	} else if err != nil {
		return nil, fmt.Errorf("ask the provider for a token: %w", err)
	}
	c.reveal(token.AccessToken, token.RefreshToken)
	g := &grant{Client: r, AccessToken: token.AccessToken, RefreshToken: token.RefreshToken}
	if !token.Expiry.IsZero() {
		g.RefreshAt = token.Expiry.Add(-min(refreshMargin, time.Until(token.Expiry)/4))
	}
	return g, nil
}

// tokenError is the token endpoint's refusal, without the body, which could
// repeat a secret.
type tokenError struct {
	status            int
	code, description string
}

func (e *tokenError) Error() string {
	return fmt.Sprintf("the provider gave no token (status %d, %q)", e.status, excerpt.Of(strings.TrimSpace(e.code+" "+e.description), maxQuoted))
}

// refusalCode is the provider's reason for a refusal that is not a passing one.
func refusalCode(err error) string {
	e, ok := errors.AsType[*tokenError](err)
	if !ok || e.status >= http.StatusInternalServerError || e.status == http.StatusTooManyRequests || e.code == "temporarily_unavailable" || e.code == "server_error" {
		return ""
	}
	return e.code
}

// revoke is a courtesy (RFC 7009): the token is forgotten whatever comes of it.
func (c *Client) revoke(ctx context.Context, g *grant) {
	r := g.Client
	form := url.Values{"token": {cmp.Or(g.RefreshToken, g.AccessToken)}, "client_id": {r.ClientID}}
	if c.secret(r) != "" && r.AuthStyle == oauth2.AuthStyleInParams {
		form.Set("client_secret", c.secret(r))
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if r.AuthStyle != oauth2.AuthStyleInParams {
		req.SetBasicAuth(url.QueryEscape(r.ClientID), url.QueryEscape(c.secret(r)))
	}
	if resp, err := c.poster().Do(req); err == nil {
		resp.Body.Close()
	}
}
