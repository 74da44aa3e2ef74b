package agentruntime

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/parley-agents/parley/services/agentruntime/journal"
)

const cacheBytes = 16 << 20

// threadCache keeps idle threads, so that the next turn reads only what is new.
type threadCache struct {
	mu      sync.Mutex
	threads *simplelru.LRU[journal.Key, *journal.Thread]
	bytes   int
}

func newThreadCache() *threadCache {
	c := &threadCache{}
	// It fails only for a size below 1.
	c.threads, _ = simplelru.NewLRU(math.MaxInt, func(_ journal.Key, t *journal.Thread) { c.bytes -= t.Size() })
	return c
}

// take returns a thread for the caller alone, or nil.
func (c *threadCache) take(key journal.Key) *journal.Thread {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, _ := c.threads.Peek(key)
	c.threads.Remove(key)
	return t
}

func (c *threadCache) put(t *journal.Thread) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.threads.Add(t.Key, t)
	for c.bytes += t.Size(); c.bytes > cacheBytes; {
		c.threads.RemoveOldest()
	}
}
