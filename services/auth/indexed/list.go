package indexed

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/parley-agents/parley/pkg/bus"
)

const usualPage, largestPage = 100, 1000

// Page returns the rows of lists, merged, that follow the page whose token is
// after. The rows have no revision. The last page's token is empty.
func (t *Table[T, M]) Page(ctx context.Context, size int32, after string, lists ...string) (rows []bus.Row[T], token string, err error) {
	limit := int(min(cmp.Or(max(size, 0), usualPage), largestPage))
	err = t.view(ctx, func(tx *bbolt.Tx) error {
		keys := heads(tx, lists, after, limit+1)
		positions := slices.Sorted(maps.Keys(keys))
		if len(positions) > limit {
			positions, token = positions[:limit], positions[limit-1]
		}
		for _, position := range positions {
			row, err := t.read(tx, keys[position])
			if err != nil {
				return err
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, token, err
}

// heads returns, by position, the keys of the first rows of each list.
func heads(tx *bbolt.Tx, lists []string, after string, limit int) map[string]string {
	keys := map[string]string{}
	for _, list := range lists {
		left := limit
		for position, key := range walk(tx, list, after) {
			keys[string(position)] = string(key)
			if left--; left == 0 {
				break
			}
		}
	}
	return keys
}

// List yields a whole list. The table may be written meanwhile.
func (t *Table[T, M]) List(ctx context.Context, list string) iter.Seq2[bus.Row[T], error] {
	return func(yield func(bus.Row[T], error) bool) {
		for after, more := "", true; more; more = after != "" {
			rows, token, err := t.Page(ctx, usualPage, after, list)
			if err != nil {
				yield(bus.Row[T]{}, err)
				return
			}
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
			after = token
		}
	}
}

// Count returns the length of each list.
func (t *Table[T, M]) Count(ctx context.Context, lists ...string) ([]int32, error) {
	counts := make([]int32, len(lists))
	return counts, t.view(ctx, func(tx *bbolt.Tx) error {
		for i, list := range lists {
			for range walk(tx, list, "") {
				counts[i]++
			}
		}
		return nil
	})
}

func (t *Table[T, M]) view(ctx context.Context, read func(*bbolt.Tx) error) error {
	if err := t.catchUp(ctx); err != nil {
		return err
	}
	return t.index.View(read)
}

func walk(tx *bbolt.Tx, list, after string) iter.Seq2[[]byte, []byte] {
	return func(yield func(position, key []byte) bool) {
		prefix, cursor := []byte(list+"/"), tx.Bucket(placesBucket).Cursor()
		for place, key := cursor.Seek([]byte(list + "/" + after + "\x00")); bytes.HasPrefix(place, prefix); place, key = cursor.Next() {
			if !yield(place[len(prefix):], key) {
				return
			}
		}
	}
}
