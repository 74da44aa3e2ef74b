package oauth

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/auth/indexed"
)

const (
	day = 24 * time.Hour
	// A client that nobody has let in has one of unusedClients slots, for unusedFor.
	unusedClients = 4096
	unusedFor     = day
	// One that was let in is dropped when it is found without a token, after idleFor.
	idleFor = 90 * day

	clientsListed, clientsByEnd = "listed", "end"
)

type clientRow = bus.Row[authv1.StoredClient]

// clients is the table of the applications that registered or were let in.
type clients struct {
	table  *indexed.Table[authv1.StoredClient, *authv1.StoredClient]
	unused slots[authv1.StoredClient, *authv1.StoredClient]
	now    func() time.Time
}

func newClients(deps service.Deps, now func() time.Time) *clients {
	table := indexed.New(deps, "oauth_clients", clientPlaces)
	return &clients{table: table, now: now, unused: slots[authv1.StoredClient, *authv1.StoredClient]{
		table: table, count: unusedClients, now: now,
		stay: func(c *authv1.StoredClient) stay {
			return stay{id: c.GetClient().GetId(), from: c.GetClientIp(), expires: c.GetClient().GetExpires().AsTime()}
		},
	}}
}

func clientPlaces(stored *authv1.StoredClient) []indexed.Place {
	c := stored.GetClient()
	position := "1" + indexed.Latest(c.GetCreated().AsTime())
	if c.GetAllowed() != nil {
		position = "0" + indexed.Latest(c.GetAllowed().AsTime())
	}
	return []indexed.Place{{List: clientsListed, Position: position}, {List: clientsByEnd, Position: indexed.Earliest(c.GetExpires().AsTime())}}
}

// get looks in the slot first, since admit leaves it last.
func (c *clients) get(ctx context.Context, id string) (*authv1.StoredClient, error) {
	row, err := c.unused.get(ctx, id)
	if err == nil && row.Value == nil {
		row, err = c.table.Get(ctx, digest.Of(id))
	}
	return row.Value, err
}

// admit keeps a client that an administrator lets in.
func (c *clients) admit(ctx context.Context, client *authv1.StoredClient) error {
	id := client.GetClient().GetId()
	_, err := c.table.Update(ctx, digest.Of(id), func(old *authv1.StoredClient) (*authv1.StoredClient, error) {
		next := proto.CloneOf(client)
		if old != nil {
			next.Client.Created = old.GetClient().GetCreated()
		}
		next.Client.Allowed, next.Client.Expires = timestamppb.New(c.now()), timestamppb.New(c.now().Add(idleFor))
		return next, nil
	})
	if err != nil {
		return err
	}
	return c.freeSlot(ctx, id)
}

func (c *clients) freeSlot(ctx context.Context, id string) error {
	row, err := c.unused.get(ctx, id)
	if err != nil || row.Value == nil {
		return err
	}
	return c.replace(ctx, row, nil)
}

// replace yields to whoever has written the row since it was read.
func (c *clients) replace(ctx context.Context, row clientRow, next *authv1.StoredClient) error {
	if _, err := c.table.Put(ctx, row.Key, next, row.Revision); !errors.Is(err, bus.ErrConflict) {
		return err
	}
	return nil
}

func (c *clients) remove(ctx context.Context, id string) error {
	if err := c.freeSlot(ctx, id); err != nil {
		return err
	}
	_, err := c.table.Update(ctx, digest.Of(id), func(*authv1.StoredClient) (*authv1.StoredClient, error) { return nil, nil })
	return err
}
