// Package mcpoauth signs in to a remote MCP server with OAuth and PKCE, and
// keeps the token fresh.
//
// All state is in a Store, so any replica can take any step. A refresh token
// is spent by one replica at a time, and only a new sign-in or Logout removes
// it. A token goes only to the server for whose URL it was issued.
package mcpoauth

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/mcpclient"
)

var (
	// ErrNeedsLogin reports that a person must sign in, for the first time or
	// again. An error that matches it also matches mcpclient.ErrNotSent.
	ErrNeedsLogin = errors.New("the server needs you to sign in")
	// ErrConflict is a Store's report that the value has changed.
	ErrConflict = errors.New("the stored sign-in has changed")
)

// Store holds one server's state, which is secret.
type Store interface {
	// Load returns an empty value and revision 0 if nothing was ever saved.
	Load(ctx context.Context) (value []byte, revision uint64, err error)
	// Save returns ErrConflict unless revision is still the current one.
	Save(ctx context.Context, value []byte, revision uint64) error
}

// Config describes one server.
type Config struct {
	ServerURL string
	// Settings are the owner's, with references resolved; nil discovers all.
	Settings *config.OAuth
	// Headers are the server's configured ones, for the request that finds out
	// how it wants to be signed in to.
	Headers map[string]string
	Store   Store
	// Person is who takes a step of a sign-in. Only whoever began one can finish it.
	Person string
	// OnSecret is told of every token and client secret before it is used, so
	// that it can be masked. It may hear of one many times.
	OnSecret func(secret string)
}

// Client is one server's sign-in, and the http.RoundTripper for
// mcpclient.Remote. It is safe for concurrent use, and passes requests on
// unchanged to a server that wants no sign-in.
type Client struct {
	cfg      Config
	settings config.OAuth
	server   *url.URL
	direct   *http.Transport // for addresses that the owner gave
	guard    *guard          // for addresses that a document gave

	cached atomic.Pointer[snapshot]
	// turn is held to load the cache or to refresh, and guards what follows.
	turn     chan struct{}
	unsaved  *renewal
	failure  error
	failedAt time.Time
}

// New does no I/O.
func New(cfg Config) (*Client, error) {
	server, err := url.Parse(strings.TrimSpace(cfg.ServerURL))
	if err != nil || server.Host == "" {
		return nil, errors.New("the server's url must be an address that begins with http:// or https://")
	}
	c := &Client{cfg: cfg, server: server, direct: mcpclient.NewTransport(), turn: make(chan struct{}, 1)}
	c.guard = newGuard(server, c.direct)
	if cfg.Settings != nil {
		c.settings = *cfg.Settings
	}
	if (c.settings.AuthorizationURL == "") != (c.settings.TokenURL == "") {
		return nil, errors.New("set both oauth.authorizationUrl and oauth.tokenUrl, or neither")
	}
	c.reveal(c.settings.ClientSecret)
	return c, nil
}

// SignedIn reports whether there is a credential that the provider has not refused.
func (c *Client) SignedIn(ctx context.Context) (bool, error) {
	rec, _, err := c.load(ctx)
	return err == nil && rec.Grant != nil && !rec.Grant.Refused, err
}

// HasToken reports whether requests carry a token, as far as the last one knew. It does no I/O.
func (c *Client) HasToken() bool {
	seen := c.cached.Load()
	return seen != nil && seen.grant != nil
}

// CloseIdleConnections releases the connections that are not in use.
func (c *Client) CloseIdleConnections() {
	c.direct.CloseIdleConnections()
	c.guard.checked.CloseIdleConnections()
}

func (c *Client) reveal(secrets ...string) {
	for _, secret := range secrets {
		if secret != "" && c.cfg.OnSecret != nil {
			c.cfg.OnSecret(secret)
		}
	}
}
