package mcpoauth

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"
)

const formatVersion = 1

// record is the JSON value in the Store.
type record struct {
	Version int `json:"version"`
	// Server is the URL that everything else here is bound to.
	Server string `json:"server"`
	// Challenge is the server's last demand that no token met.
	Challenge *challenge `json:"challenge,omitempty"`
	Login     *login     `json:"login,omitempty"`
	Grant     *grant     `json:"grant,omitempty"`
}

// registration is who Parley is to an authorization server, and what it asks for.
type registration struct {
	Issuer        string `json:"issuer,omitempty"`
	TokenURL      string `json:"token_url"`
	RevocationURL string `json:"revocation_url,omitempty"`
	ClientID      string `json:"client_id"`
	// ClientSecret is empty for a configured client, whose secret the owner may change.
	ClientSecret string           `json:"client_secret,omitempty"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	Resource     string           `json:"resource,omitempty"`
	Scopes       []string         `json:"scopes,omitempty"`
}

// login is a sign-in between Begin and Finish.
type login struct {
	Client      registration `json:"client"`
	State       string       `json:"state"`
	Person      string       `json:"person,omitempty"`
	Verifier    string       `json:"verifier"`
	RedirectURL string       `json:"redirect_url"`
	NeedsIssuer bool         `json:"needs_issuer"`
	Expires     time.Time    `json:"expires"`
}

// grant is a finished sign-in.
type grant struct {
	Client       registration `json:"client"`
	AccessToken  string       `json:"access_token"`
	RefreshToken string       `json:"refresh_token,omitempty"`
	RefreshAt    time.Time    `json:"refresh_at,omitzero"`
	// LeasedUntil is set by the replica that is spending the refresh token.
	LeasedUntil time.Time `json:"leased_until,omitzero"`
	// Refused is set when the provider has said that the grant is dead.
	Refused bool `json:"refused,omitzero"`
}

// snapshot is the grant, or nil, as last seen in the Store.
type snapshot struct {
	grant *grant
	at    time.Time
}

// load returns an empty record in place of one that belongs to another URL.
func (c *Client) load(ctx context.Context) (*record, uint64, error) {
	value, revision, err := c.cfg.Store.Load(ctx)
	if err != nil {
		return nil, 0, fmt.Errorf("read the stored sign-in: %w", err)
	}
	rec := new(record)
	if json.Unmarshal(value, rec) == nil && rec.Version > formatVersion {
		return nil, 0, errors.New("the stored sign-in was written by a newer Parley; update this one")
	}
	if rec.Server != c.server.String() {
		rec = &record{Version: formatVersion, Server: c.server.String()}
	}
	c.remember(rec.Grant)
	return rec, revision, nil
}

func (c *Client) remember(g *grant) {
	if g != nil {
		c.reveal(g.AccessToken, g.RefreshToken, g.Client.ClientSecret)
		g = new(*g)
	}
	c.cached.Store(&snapshot{g, time.Now()})
}

// update saves the record if edit reports a change, starting again after a conflict.
func (c *Client) update(ctx context.Context, edit func(*record) bool) error {
	for ctx.Err() == nil {
		rec, revision, err := c.load(ctx)
		if err != nil || !edit(rec) {
			return err
		}
		value, err := json.Marshal(rec)
		if err == nil {
			err = c.cfg.Store.Save(ctx, value, revision)
		}
		if err == nil {
			c.remember(rec.Grant)
			return nil
		}
		if !errors.Is(err, ErrConflict) {
			return fmt.Errorf("store the sign-in: %w", err)
		}
	}
	return context.Cause(ctx)
}
