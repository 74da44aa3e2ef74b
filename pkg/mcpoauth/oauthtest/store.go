// Package oauthtest has the parts around an mcpoauth.Client in a test: a store,
// a browser, and a strict provider that rotates its refresh tokens.
package oauthtest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/parley-agents/parley/pkg/mcpoauth"
)

// Store is an mcpoauth.Store in memory.
type Store struct {
	// Down makes every operation fail.
	Down atomic.Bool

	mu       sync.Mutex
	value    []byte
	revision uint64
}

var errDown = errors.New("the store is down")

// Load implements mcpoauth.Store.
func (s *Store) Load(context.Context) ([]byte, uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Down.Load() {
		return nil, 0, errDown
	}
	return s.value, s.revision, nil
}

// Save implements mcpoauth.Store.
func (s *Store) Save(_ context.Context, value []byte, revision uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.Down.Load():
		return errDown
	case revision != s.revision:
		return mcpoauth.ErrConflict
	}
	s.value, s.revision = value, revision+1
	return nil
}

// Browse opens an authorization URL at a provider that consents at once, and
// returns the address that it redirects to.
func Browse(ctx context.Context, authorizationURL string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, authorizationURL, nil)
	if err != nil {
		return "", err
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.Header.Get("Location") == "" {
		return "", fmt.Errorf("the provider answered %s", resp.Status)
	}
	return resp.Header.Get("Location"), nil
}
