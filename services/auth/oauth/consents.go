package oauth

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
)

const (
	// A request has one of openRequests slots, for waitFor.
	openRequests = 1024
	waitFor      = 30 * time.Minute

	waiting  = authv1.ConsentState_CONSENT_STATE_WAITING
	allowed  = authv1.ConsentState_CONSENT_STATE_ALLOWED
	declined = authv1.ConsentState_CONSENT_STATE_DECLINED
)

type consentRow = bus.Row[authv1.StoredConsent]

// consents is the table of requests to be let in.
type consents struct {
	slots[authv1.StoredConsent, *authv1.StoredConsent]
	table *bus.Table[authv1.StoredConsent, *authv1.StoredConsent]
	bus   *bus.Conn
	// Every page of an administrator's counts the requests, so they are read again only after a change.
	scanned atomic.Pointer[scan]
}

// scan is the undecided requests as of a revision of the table, or later; the newest first.
type scan struct {
	revision uint64
	requests []*authv1.Consent
}

func newConsents(conn *bus.Conn, now func() time.Time) *consents {
	table := bus.NewTable[authv1.StoredConsent](conn, "oauth_consents")
	table.MaxAge = waitFor
	return &consents{table: table, bus: conn, slots: slots[authv1.StoredConsent, *authv1.StoredConsent]{
		table: table, count: openRequests, now: now,
		stay: func(c *authv1.StoredConsent) stay {
			return stay{id: c.GetConsent().GetId(), from: c.GetConsent().GetClientIp(), expires: c.GetConsent().GetExpires().AsTime()}
		},
	}}
}

// add gives request its id, short code and times.
func (c *consents) add(ctx context.Context, request *authv1.StoredConsent) error {
	consent, letters, now := request.GetConsent(), rand.Text(), c.now()
	consent.State, consent.ShortCode = waiting, letters[:4]+"-"+letters[4:8]
	consent.Created, consent.Expires = timestamppb.New(now), timestamppb.New(now.Add(waitFor))
	_, err := c.slots.add(ctx, func(id string) *authv1.StoredConsent {
		consent.Id = id
		return request
	})
	if err != nil {
		return err
	}
	c.announce()
	c.bus.Announce(bus.ConsentRequested, &authv1.Consent{Id: consent.GetId(), Expires: consent.GetExpires()})
	return nil
}

// store writes a decision over the row that it was made on.
func (c *consents) store(ctx context.Context, row consentRow) error {
	_, err := c.table.Put(ctx, row.Key, row.Value, row.Revision)
	c.announce()
	return err
}

func (c *consents) announce() { c.bus.Announce(bus.ConsentChanged, &emptypb.Empty{}) }

// waiting lists the undecided requests, the newest first.
func (c *consents) waiting(ctx context.Context) ([]*authv1.Consent, error) {
	revision, err := c.table.Revision(ctx)
	if err != nil {
		return nil, err
	}
	known := c.scanned.Load()
	if known == nil || known.revision != revision {
		known = &scan{revision: revision}
		if known.requests, err = c.undecided(ctx); err != nil {
			return nil, err
		}
		c.scanned.Store(known)
	}
	now := c.now()
	return slices.DeleteFunc(slices.Clone(known.requests), func(c *authv1.Consent) bool { return !now.Before(c.GetExpires().AsTime()) }), nil
}

func (c *consents) undecided(ctx context.Context) ([]*authv1.Consent, error) {
	bySlot := map[string]*authv1.Consent{} // a row that changes meanwhile comes twice
	for row, err := range c.table.All(ctx, ">") {
		if err != nil {
			return nil, err
		}
		row.Value.Consent.Client.RedirectUris = nil // they would be most of a full list
		bySlot[row.Key] = row.Value.GetConsent()
	}
	maps.DeleteFunc(bySlot, func(_ string, c *authv1.Consent) bool { return c.GetState() != waiting })
	return slices.SortedFunc(maps.Values(bySlot), func(a, b *authv1.Consent) int {
		return b.GetCreated().AsTime().Compare(a.GetCreated().AsTime())
	}), nil
}

// find takes an id, or the short code of a request that waits.
func (c *consents) find(ctx context.Context, name string) (consentRow, error) {
	if !strings.Contains(name, "-") {
		return c.get(ctx, name)
	}
	all, err := c.waiting(ctx)
	if i := slices.IndexFunc(all, func(c *authv1.Consent) bool { return strings.EqualFold(c.GetShortCode(), strings.TrimSpace(name)) }); i >= 0 {
		return c.get(ctx, all[i].GetId())
	}
	return consentRow{}, err
}
