package oauth

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

// A new row tries this many slots before it takes an occupied one.
const slotTries = 16

// slots keeps what anybody may create under a fixed number of keys, which the
// ids decide. A flood fills no disk, and displaces its own rows before those of
// other networks.
type slots[T any, M bus.Message[T]] struct {
	table interface {
		Get(context.Context, string) (bus.Row[T], error)
		Put(context.Context, string, M, uint64) (uint64, error)
	}
	count uint64
	now   func() time.Time
	// stay takes nil for a row.
	stay func(M) stay
}

// stay says whose a slot is, from which address, and until when.
type stay struct {
	id, from string
	expires  time.Time
}

func (s slots[T, M]) key(id string) string {
	n, _ := strconv.ParseUint(id, 16, 64) // get finds nothing under other text
	return "slot." + strconv.FormatUint(n%s.count, 10)
}

// get returns a row with no value unless id still has its slot.
func (s slots[T, M]) get(ctx context.Context, id string) (bus.Row[T], error) {
	row, err := s.table.Get(ctx, s.key(id))
	if held := s.stay(row.Value); held.id != id || !s.now().Before(held.expires) {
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

// choose returns an id whose slot is free, or else one whose slot can best be spared.
func (s slots[T, M]) choose(ctx context.Context) (string, bus.Row[T], error) {
	taken := map[string]candidate[T]{}
	for range slotTries {
		id := tokenstore.NewID()
		row, err := s.table.Get(ctx, s.key(id))
		held := s.stay(row.Value)
		if err != nil || !s.now().Before(held.expires) {
			return id, row, err
		}
		taken[row.Key] = candidate[T]{id: id, row: row, network: networkOf(held.from), expires: held.expires}
	}
	spared := oldestOfTheCrowd(slices.Collect(maps.Values(taken)))
	return spared.id, spared.row, nil
}

// candidate is an occupied slot, and a new id that would have it.
type candidate[T any] struct {
	id      string
	row     bus.Row[T]
	network netip.Prefix
	expires time.Time
}

// oldestOfTheCrowd picks from the network that holds the most of the slots.
func oldestOfTheCrowd[T any](taken []candidate[T]) candidate[T] {
	holds := map[netip.Prefix]int{}
	for _, c := range taken {
		holds[c.network]++
	}
	return slices.MinFunc(taken, func(a, b candidate[T]) int {
		return cmp.Or(holds[b.network]-holds[a.network], a.expires.Compare(b.expires))
	})
}
