package a2aoutbound

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/digest"
	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/services/a2aoutbound/peer"
)

// tokenLife is assumed of a token that does not state its own.
const tokenLife = 5 * time.Minute

// credential returns the header that signs one request in.
func (r *remote) credential(ctx context.Context, card *peer.Card) (http.Header, error) {
	header := http.Header{}
	if r.Auth == config.AuthNone {
		return header, nil
	}
	value, err := r.secrets.Expand(ctx, r.Credential)
	value = r.hide(strings.TrimSpace(value))
	if err == nil && r.Auth == config.AuthOAuth2 {
		value, err = r.token(ctx, card, value)
	}
	switch {
	case err != nil:
		return nil, err
	case value == "" || !httpguts.ValidHeaderFieldValue(value):
		return nil, errors.New("the credential is empty, or is not one line of text; set it again")
	case r.Auth == config.AuthAPIKey:
		header.Set(r.APIKeyHeader, value)
	default:
		header.Set("Authorization", "Bearer "+r.hide(strings.TrimPrefix(value, "Bearer ")))
	}
	return header, nil
}

// hide masks a value in all that this call brings back.
func (r *remote) hide(value string) string {
	if r.used.Text(value) != secret.Masked {
		r.used.Add(value)
	}
	return value
}

func (r *remote) token(ctx context.Context, card *peer.Card, clientSecret string) (string, error) {
	address, err := r.tokenURL(ctx, card)
	if err != nil {
		return "", err
	}
	id, err := r.secrets.Expand(ctx, r.ClientID)
	if err != nil {
		return "", err
	}
	r.hide(base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(id) + ":" + url.QueryEscape(clientSecret))))
	grant := &clientcredentials.Config{ClientID: id, ClientSecret: clientSecret, TokenURL: address.String(), Scopes: r.Scopes}
	r.tokenKey = digest.Of(r.cardKey, grant.TokenURL, id, clientSecret)
	return r.tokens.get(ctx, r.tokenKey, func() (string, time.Duration, error) { return r.exchange(ctx, grant) })
}

// tokenURL lets a card choose only within the configured origin: the client secret goes there.
func (r *remote) tokenURL(ctx context.Context, card *peer.Card) (*url.URL, error) {
	if r.TokenURL != "" {
		return r.expandURL(ctx, r.TokenURL)
	}
	named := card.TokenURL()
	if named == "" {
		return nil, errors.New("no public card names a token endpoint for client credentials; set token_url")
	}
	address, err := card.Address.Parse(named)
	if err != nil || !mcpclient.SameOrigin(address, r.base) {
		return nil, fmt.Errorf("the card's token endpoint %s is not at the configured origin; if you trust it, set it as token_url", named)
	}
	return address, nil
}

func (r *remote) exchange(ctx context.Context, grant *clientcredentials.Config) (string, time.Duration, error) {
	client, err := r.guard.Client(r.policy)
	if err != nil {
		return "", 0, err
	}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		err = fmt.Errorf("HTTP %d: %s", refusal.Response.StatusCode, peer.Plain(refusal.Body))
	}
	if err != nil {
		return "", 0, fmt.Errorf("get a token from %s: %w", grant.TokenURL, err)
	}
	if token.Expiry.IsZero() {
		return token.AccessToken, tokenLife, nil
	}
	return token.AccessToken, time.Until(token.Expiry) * 4 / 5, nil
}
