// Package pause sleeps in a way that a context can end.
package pause

import (
	"context"
	"time"
)

// For returns after d, or sooner if ctx ends, with ctx's error.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
