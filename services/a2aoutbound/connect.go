package a2aoutbound

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/egress"
	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/services/a2aoutbound/peer"
)

const (
	cardLife     = 5 * time.Minute
	maxCardBytes = 512 << 10
)

// connect returns a client for the endpoint that the card names, once that has
// passed the rules and there is a credential for it.
func (r *remote) connect(ctx context.Context) (*peer.Client, error) {
	card, err := r.card(ctx)
	if err != nil {
		return nil, err
	}
	endpoint, err := r.endpoint(ctx, card)
	if err != nil {
		return nil, err
	}
	client := &peer.Client{Endpoint: endpoint, Credential: func(ctx context.Context) (http.Header, error) { return r.credential(ctx, card) }}
	if client.HTTP, err = r.guard.Client(r.policy); err == nil {
		_, err = client.Credential(ctx)
	}
	if err != nil {
		r.forget(err) // the card may name a token endpoint that has moved
	}
	return client, err
}

func (r *remote) card(ctx context.Context) (*peer.Card, error) {
	return r.cards.get(ctx, r.cardKey, func() (*peer.Card, time.Duration, error) {
		card, err := r.fetchCard(ctx, egress.SameHost, nil)
		if peer.IsUnauthorized(err) && r.Auth != config.AuthNone {
			card, err = r.fetchPrivateCard(ctx)
		}
		return card, cardLife, err
	})
}

// fetchPrivateCard shows the credential to the configured address, which asked for it.
func (r *remote) fetchPrivateCard(ctx context.Context) (*peer.Card, error) {
	header, err := r.credential(ctx, &peer.Card{})
	if err != nil {
		return nil, err
	}
	card, err := r.fetchCard(ctx, egress.NoRedirects, header)
	if peer.IsUnauthorized(err) {
		r.tokens.drop(r.tokenKey)
	}
	return card, err
}

func (r *remote) fetchCard(ctx context.Context, redirects egress.Redirects, header http.Header) (*peer.Card, error) {
	policy := r.policy
	policy.Redirects, policy.MaxBytes = redirects, maxCardBytes
	client, err := r.guard.Client(policy)
	if err != nil {
		return nil, err
	}
	return peer.FetchCard(ctx, client, r.base, header)
}

// endpoint prefers one at the configured origin. The guard judges it again as it dials.
func (r *remote) endpoint(ctx context.Context, card *peer.Card) (chosen peer.Endpoint, err error) {
	endpoints := card.Endpoints()
	switch i := slices.IndexFunc(endpoints, func(e peer.Endpoint) bool { return mcpclient.SameOrigin(e.URL, r.base) }); {
	case i >= 0:
		return endpoints[i], nil
	case len(endpoints) == 0:
		err = errors.New("the card offers neither JSON-RPC nor HTTP+JSON in A2A 1.0 or 0.3")
	case r.SameOriginEndpoint:
		err = fmt.Errorf("the card's endpoint %s is not at the configured origin; if that is meant, set same_origin_endpoint: false", endpoints[0].URL)
	default:
		chosen = endpoints[0]
		_, err = r.guard.Check(ctx, r.policy, chosen.URL)
	}
	if err != nil {
		r.cards.drop(r.cardKey)
	}
	return chosen, err
}

// forget drops what may have caused a failure, so that the next call fetches it anew.
func (r *remote) forget(failure error) {
	r.cards.drop(r.cardKey)
	if peer.IsUnauthorized(failure) {
		r.tokens.drop(r.tokenKey)
	}
}
