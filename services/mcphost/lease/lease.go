package lease

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
)

// A free lease is left this long to the host that it falls to.
const courtesy = time.Second

var errTaken = errors.New("another replica holds it")

// Lease is this replica's right to run one server.
type Lease struct {
	registry *Registry
	term     *Term
	key      string
	revision uint64
}

// Await returns once this replica holds the lease on key, or nil when ctx ends.
// Meanwhile it tells standBy who holds it, if anyone. With spread, every replica
// is taken to want it, and free leases are shared out among them.
func (r *Registry) Await(ctx context.Context, key string, spread bool, standBy func(*Peer)) *Lease {
	for taken := time.Now(); ctx.Err() == nil; {
		holder, term, ours, changed := r.look(key)
		standBy(holder)
		var again <-chan time.Time
		if holder != nil {
			taken = time.Time{}
		} else if again = time.After(lookEvery); taken.IsZero() {
			taken = time.Now()
		}
		if holder == nil && term != nil && (ours || !spread || time.Since(taken) > courtesy) {
			if l, err := r.claim(term, key); err == nil {
				return l
			}
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-again:
		}
	}
	return nil
}

// look says who else holds a lease, the term in which this replica could take
// it, and whether it falls to this replica.
func (r *Registry) look(key string) (holder *Peer, term *Term, ours bool, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.term == nil || r.term.id != r.holders[key] {
		holder = r.peers[r.holders[key]]
	}
	if r.term != nil && !r.term.over() && r.staying.Err() == nil {
		term = r.term
		ours = !slices.ContainsFunc(r.rivals(), func(id string) bool { return digest.Of(id, key) > digest.Of(term.id, key) })
	}
	return holder, term, ours, r.changed
}

// claim believes the store alone. A lease that names this very term is written
// again, so that whoever took it earlier cannot release it.
func (r *Registry) claim(t *Term, key string) (*Lease, error) {
	row, err := r.leases.Update(t.ctx, key, func(last *mcphostv1.Lease) (*mcphostv1.Lease, error) {
		if last != nil && last.GetHost() != t.id {
			if host, err := r.hosts.Get(t.ctx, last.GetHost()); err != nil || host.Value != nil {
				return nil, errors.Join(errTaken, err)
			}
		}
		return &mcphostv1.Lease{Host: t.id}, nil
	})
	return &Lease{registry: r, term: t, key: key, revision: row.Revision}, err
}

// Context ends when the lease is lost. The server must then end at once.
func (l *Lease) Context() context.Context { return l.term.ctx }

// Lost reports whether the lease is lost. A nil lease never is.
func (l *Lease) Lost() bool { return l != nil && l.term.over() }

// Address is where the holder listens, and empty for a nil lease.
func (l *Lease) Address() string {
	if l == nil {
		return ""
	}
	return l.term.address
}

// Recalled returns a context that ends when the lease is lost or the replica
// leaves. The server must then take no more calls.
func (l *Lease) Recalled() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(l.term.ctx)
	stop := context.AfterFunc(l.registry.staying, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// Release frees the lease. The server must have ended.
func (l *Lease) Release() {
	r, ctx := l.registry, l.term.ctx
	if ctx.Err() != nil {
		return
	}
	// This gives up only when the term ends, and the lease with it.
	_ = r.deps.Bus.Persist(ctx, "release an MCP server", func() error {
		if _, err := r.leases.Put(ctx, l.key, nil, l.revision); !errors.Is(err, bus.ErrConflict) {
			return err
		}
		return nil
	})
}
