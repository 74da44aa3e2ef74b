package oauth

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

// A new row tries this many slots before it takes an occupied one.
const slotTries = 8

// slots keeps what anybody may create under a fixed number of keys, which the
// ids decide. A flood fills no disk and locks nobody out: it only shortens the
// stay of the oldest rows.
type slots[T any, M bus.Message[T]] struct {
	table interface {
		Get(context.Context, string) (bus.Row[T], error)
		Put(context.Context, string, M, uint64) (uint64, error)
	}
	count uint64
	now   func() time.Time
	// stay returns a row's id and its end. It takes nil for a row.
	stay func(M) (id string, expires time.Time)
}

func (s slots[T, M]) key(id string) string {
	n, _ := strconv.ParseUint(id, 16, 64) // get finds nothing under other text
	return "slot." + strconv.FormatUint(n%s.count, 10)
}

// get returns a row with no value unless id still has its slot.
func (s slots[T, M]) get(ctx context.Context, id string) (bus.Row[T], error) {
	row, err := s.table.Get(ctx, s.key(id))
	if holder, expires := s.stay(row.Value); holder != id || !s.now().Before(expires) {
		row.Value = nil
	}
	return row, err
}

// add stores what build makes of a new id.
func (s slots[T, M]) add(ctx context.Context, build func(id string) M) (M, error) {
	for {
		id, row, err := s.choose(ctx)
		if err != nil {
			return nil, err
		}
		value := build(id)
		if _, err := s.table.Put(ctx, row.Key, value, row.Revision); !errors.Is(err, bus.ErrConflict) {
			return value, err
		}
	}
}

// choose returns an id whose slot is free, or else the one whose slot would be soonest.
func (s slots[T, M]) choose(ctx context.Context) (chosen string, slot bus.Row[T], err error) {
	var soonest time.Time
	for range slotTries {
		id := tokenstore.NewID()
		row, err := s.table.Get(ctx, s.key(id))
		_, expires := s.stay(row.Value)
		if err != nil || !s.now().Before(expires) {
			return id, row, err
		}
		if chosen == "" || expires.Before(soonest) {
			chosen, slot, soonest = id, row, expires
		}
	}
	return chosen, slot, nil
}
