package idp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// Keys are fetched again after freshFor. While that fails, they serve until usableFor.
	freshFor  = 5 * time.Minute
	usableFor = time.Hour
	// Whatever tokens arrive, a replica fetches fetchBurst times, and then once each fetchEvery.
	fetchBurst  = 3
	fetchEvery  = 10 * time.Second
	fetchWithin = 5 * time.Second
	maxKeySet   = 1 << 20
)

// keys caches the provider's key set.
type keys struct {
	log     hclog.Logger
	now     func() time.Time
	client  *http.Client
	current atomic.Pointer[keySet]
	flight  singleflight.Group
}

// keySet is never changed once stored, but for its allowance.
type keySet struct {
	url       string
	keys      []jose.JSONWebKey
	fetched   time.Time
	allowance *rate.Limiter
}

func newKeys(log hclog.Logger, now func() time.Time) *keys {
	// The address is the operator's own choice, and may be private. Where a redirect leads is not.
	client := &http.Client{Timeout: fetchWithin, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	k := &keys{log: log, now: now, client: client}
	k.current.Store(&keySet{})
	return k
}

// anyFits reports whether one of the keys at url fits. If none does, the
// provider may have a new one.
func (k *keys) anyFits(ctx context.Context, url string, fits func(jose.JSONWebKey) bool) (bool, error) {
	known := k.current.Load()
	if known.url == url && k.now().Sub(known.fetched) < freshFor && slices.ContainsFunc(known.keys, fits) {
		return true, nil
	}
	latest, _, _ := k.flight.Do(url, func() (any, error) { return k.refresh(context.WithoutCancel(ctx), url, known), nil })
	set := latest.(*keySet)
	if k.now().Sub(set.fetched) >= usableFor {
		return false, status.Error(codes.Unavailable, "the identity provider's keys cannot be fetched; check external_access.jwt.jwks_url")
	}
	return slices.ContainsFunc(set.keys, fits), nil
}

// refresh returns the newest keys that can be had, for a caller that found known wanting.
func (k *keys) refresh(ctx context.Context, url string, known *keySet) *keySet {
	set := k.current.Load()
	if set.url != url {
		set = &keySet{url: url, allowance: rate.NewLimiter(rate.Every(fetchEvery), fetchBurst)}
		k.current.Store(set)
	} else if set.fetched.After(known.fetched) {
		return set
	}
	if !set.allowance.AllowN(k.now(), 1) {
		return set
	}
	fetched, err := k.fetch(ctx, url)
	if err != nil {
		k.log.Warn("the identity provider's keys were not fetched", "jwks_url", url, "error", err)
		return set
	}
	set = &keySet{url: url, keys: fetched, fetched: k.now(), allowance: set.allowance}
	k.current.Store(set)
	return set
}

func (k *keys) fetch(ctx context.Context, url string) ([]jose.JSONWebKey, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := k.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("status %d", resp.StatusCode)
	}
	return readKeys(io.LimitReader(resp.Body, maxKeySet))
}

// readKeys passes over the keys that are not for checking signatures, or are of an unknown type (RFC 7517 §5).
func readKeys(r io.Reader) (usable []jose.JSONWebKey, err error) {
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if err := json.UnmarshalRead(r, &set); err != nil {
		return nil, err
	}
	if set.Keys == nil {
		return nil, errors.New("the answer is no JSON Web Key Set")
	}
	for _, raw := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			usable = append(usable, key)
		}
	}
	return usable, nil
}
