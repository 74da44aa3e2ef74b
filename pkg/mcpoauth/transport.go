package mcpoauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/parley-agents/parley/pkg/mcpclient"
)

// RoundTrip sends a request with the token. It sends it a second time only
// after its token was refused, and only with another.
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) {
	if !mcpclient.SameOrigin(req.URL, c.server) {
		return c.direct.RoundTrip(req)
	}
	began := time.Now()
	// The Store's own requests must not show in this one's trace.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(req.Context(), cancel)()

	g := c.current(ctx)
	if g != nil && g.due() {
		// If this fails, the old token may still be good.
		if next, err := c.replace(ctx, g.AccessToken, began); err == nil && next != nil {
			g = next
		}
	}
	resp, err := c.send(req, g)
	// A key from the configured headers is for the owner to mend.
	if err != nil || g == nil && req.Header.Get("Authorization") != "" {
		return resp, err
	}
	if ch := parseChallenge(resp); resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden && ch.StepUp && c.overtaken(ctx, g) {
		resp.Body.Close()
		if g, err = c.another(ctx, g, began, ch); err != nil {
			return nil, mcpclient.NotSent(err)
		}
		if resp, err = c.resend(req, g); err != nil {
			return nil, err
		}
	}
	if err := c.judge(ctx, resp, g); err != nil {
		resp.Body.Close()
		return nil, mcpclient.NotSent(err)
	}
	return resp, nil
}

func (c *Client) send(req *http.Request, g *grant) (*http.Response, error) {
	if g != nil {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+g.AccessToken)
	}
	return c.direct.RoundTrip(req)
}

func (c *Client) resend(req *http.Request, g *grant) (resp *http.Response, err error) {
	if req.Body != nil && req.Body != http.NoBody {
		if req.GetBody == nil {
			return nil, mcpclient.NotSent(errors.New("the token was refreshed, but the request cannot be repeated"))
		}
		req = req.WithContext(req.Context())
		if req.Body, err = req.GetBody(); err != nil {
			return nil, mcpclient.NotSent(err)
		}
	}
	return c.send(req, g)
}

// another finds a grant to replace the one, or nil, that was refused.
func (c *Client) another(ctx context.Context, refused *grant, began time.Time, ch challenge) (*grant, error) {
	var stale string
	if refused != nil {
		stale = refused.AccessToken
	}
	g, err := c.replace(ctx, stale, began)
	if g == nil && err == nil {
		err = ErrNeedsLogin
	}
	if errors.Is(err, ErrNeedsLogin) {
		c.note(ctx, ch)
	}
	return g, err
}

// overtaken reports whether another replica has finished a sign-in since g was read.
func (c *Client) overtaken(ctx context.Context, g *grant) bool {
	rec, _, err := c.load(ctx)
	return err == nil && rec.Grant != nil && (g == nil || rec.Grant.AccessToken != g.AccessToken)
}

// judge reports a response that only a new sign-in can mend. Scopes that were
// asked for already are not asked for again.
func (c *Client) judge(ctx context.Context, resp *http.Response, g *grant) error {
	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return nil
	}
	ch := parseChallenge(resp)
	lacks := func(scope string) bool { return g == nil || !slices.Contains(g.Client.Scopes, scope) }
	switch {
	case ch.StepUp && slices.ContainsFunc(ch.Scopes, lacks):
		c.note(ctx, ch)
		return fmt.Errorf("%w again, to grant %q", ErrNeedsLogin, strings.Join(ch.Scopes, " "))
	case resp.StatusCode == http.StatusUnauthorized:
		c.note(ctx, ch)
		return fmt.Errorf("%w again: it refuses a fresh token", ErrNeedsLogin)
	}
	return nil
}

// note keeps a challenge for Begin, which can do without it.
func (c *Client) note(ctx context.Context, ch challenge) {
	_ = c.update(ctx, func(rec *record) bool {
		old := rec.Challenge
		rec.Challenge = &ch
		return old == nil || old.MetadataURL != ch.MetadataURL || old.StepUp != ch.StepUp || !slices.Equal(old.Scopes, ch.Scopes)
	})
}
