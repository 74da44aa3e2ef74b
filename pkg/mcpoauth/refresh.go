package mcpoauth

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"
)

const (
	// cacheTime is how long another replica's sign-in or Logout may go unseen.
	cacheTime = 2 * time.Second
	storeTime = 5 * time.Second
	// leaseTime covers an exchange and the saving of its outcome.
	leaseTime = 2*exchangeTime + storeTime
	leasePoll = 50 * time.Millisecond
)

// renewal is the outcome of spending a refresh token.
type renewal struct{ spent, next *grant }

func (c *Client) lock(ctx context.Context) error {
	select {
	case c.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *Client) unlock() { <-c.turn }

// current returns the grant, or nil. While the Store is down or another
// request is asking it, the last one seen serves.
func (c *Client) current(ctx context.Context) *grant {
	seen := c.cached.Load()
	if seen != nil && (time.Since(seen.at) < cacheTime || len(c.turn) > 0) {
		return seen.grant
	}
	if c.lock(ctx) != nil {
		return nil
	}
	defer c.unlock()
	if c.cached.Load() == seen {
		ctx, cancel := context.WithTimeout(ctx, storeTime)
		defer cancel()
		if c.flush(ctx) == nil {
			if _, _, err := c.load(ctx); err != nil {
				c.remember(cmp.Or(seen, &snapshot{}).grant)
			}
		}
	}
	return c.cached.Load().grant
}

// replace returns a grant whose token is not the stale one: that which another
// request or replica has got, or else a refreshed one. It is nil if there can
// be none without a person. Requests that began before a failure share it.
func (c *Client) replace(ctx context.Context, stale string, began time.Time) (*grant, error) {
	if err := c.lock(ctx); err != nil {
		return nil, err
	}
	defer c.unlock()
	if c.failedAt.After(began) {
		return nil, c.failure
	}
	if err := c.flush(ctx); err != nil {
		if next := c.unsaved.next; next.AccessToken != stale {
			return next, nil
		}
		return nil, err
	}
	g, leased, err := c.lease(ctx, stale)
	if leased {
		if g, err = c.refresh(g); err != nil {
			c.failure, c.failedAt = err, time.Now()
		}
	}
	return g, err
}

// lease waits until the stale token has been replaced, or until this replica
// has the sole right to replace it.
func (c *Client) lease(ctx context.Context, stale string) (g *grant, leased bool, err error) {
	for {
		var busy bool
		err = c.update(ctx, func(rec *record) bool {
			busy, leased = false, false
			switch g = rec.Grant; {
			case g == nil || g.AccessToken != stale && !g.due():
			case g.Refused || g.RefreshToken == "":
				g = nil
			case time.Now().Before(g.LeasedUntil):
				busy = true
			default:
				g.LeasedUntil, leased = time.Now().Add(leaseTime), true
			}
			return leased
		})
		if err != nil || !busy {
			return g, leased && err == nil, err
		}
		select {
		case <-time.After(leasePoll):
		case <-ctx.Done():
		}
	}
}

// due reports whether the token is about to expire and can be refreshed.
func (g *grant) due() bool {
	return g.RefreshToken != "" && !g.Refused && !g.RefreshAt.IsZero() && time.Now().After(g.RefreshAt)
}

// refresh spends a leased refresh token. No caller can cancel it: a rotated
// token that nobody waited for would be lost.
func (c *Client) refresh(spent *grant) (*grant, error) {
	ctx, cancel := context.WithTimeout(context.Background(), leaseTime-storeTime)
	defer cancel()
	next, err := c.exchange(ctx, spent.Client, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {spent.RefreshToken}})
	if err != nil {
		next = new(*spent)
		next.LeasedUntil, next.Refused = time.Time{}, refusalCode(err) == "invalid_grant"
	}
	c.unsaved = &renewal{spent, next}
	saving, done := context.WithTimeout(context.Background(), storeTime)
	defer done()
	for c.flush(saving) != nil && saving.Err() == nil {
		time.Sleep(leasePoll) // if the Store stays down, later requests try again
	}
	switch {
	case err == nil:
		return next, nil
	case refusalCode(err) != "":
		return nil, fmt.Errorf("%w again: %w", ErrNeedsLogin, err)
	}
	return nil, fmt.Errorf("the sign-in is kept, but could not be refreshed just now: %w", err)
}

// flush saves the last renewal, unless a sign-in or Logout has overtaken it.
// Until that works, the renewal serves from memory.
func (c *Client) flush(ctx context.Context) error {
	if c.unsaved == nil {
		return nil
	}
	spent, next := c.unsaved.spent, c.unsaved.next
	err := c.update(ctx, func(rec *record) bool {
		if rec.Grant == nil || rec.Grant.AccessToken != spent.AccessToken || rec.Grant.RefreshToken != spent.RefreshToken {
			return false
		}
		rec.Grant = next
		return true
	})
	if err != nil {
		c.cached.Store(&snapshot{grant: next}) // stale at once, so that the next request saves it
		return err
	}
	c.unsaved = nil
	return nil
}
