package a2aoutbound

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// cache keeps a bounded number of values until they expire. Of the callers
// that miss one key at once, one fetches and the rest wait.
type cache[T any] struct{ slots *lru.Cache[string, *slot[T]] }

type slot[T any] struct {
	turn  chan struct{}
	value T
	until time.Time
}

func newCache[T any](size int) cache[T] {
	slots, _ := lru.New[string, *slot[T]](size) // fails only for a size below 1
	return cache[T]{slots}
}

func (c cache[T]) get(ctx context.Context, key string, fetch func() (T, time.Duration, error)) (value T, err error) {
	s, ok := c.slots.Get(key)
	if !ok {
		s = &slot[T]{turn: make(chan struct{}, 1)}
		if earlier, found, _ := c.slots.PeekOrAdd(key, s); found {
			s = earlier
		}
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if time.Now().Before(s.until) {
		return s.value, nil
	}
	value, life, err := fetch()
	if err == nil {
		s.value, s.until = value, time.Now().Add(life)
	}
	return value, err
}

func (c cache[T]) drop(key string) { c.slots.Remove(key) }
