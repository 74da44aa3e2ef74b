// Package lease gives each MCP server to one replica of mcp-host at a time.
//
// A replica writes one row a second, however many servers it has, and a lease
// only names that row. A replica whose writes go unconfirmed gives up its leases
// by its own clock. The others wait longer, by theirs, and then delete the row on
// condition that it is unchanged, which frees every lease that names it.
package lease

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parley-agents/parley/pkg/bus"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

const (
	beatEvery = time.Second
	// A term ends this long after the last confirmed beat began. In a NATS
	// cluster it outlasts an election, during which nothing is confirmed.
	termLasts, clusteredTermLasts = 5 * time.Second, 20 * time.Second
	// A silent host is expelled this long after its term, which leaves it time to end its servers.
	expelMargin = 3 * time.Second
	// The children of a process that was killed have ended by then.
	orphansLast = time.Second
	lookEvery   = 250 * time.Millisecond
	// The row of a host that is gone is dropped after this long.
	rowLasts = 10 * time.Minute
)

// Registry is one replica's part in the leases.
type Registry struct {
	deps   service.Deps
	node   rpc.Replica
	hosts  *bus.Table[mcphostv1.Host, *mcphostv1.Host]
	leases *bus.Table[mcphostv1.Lease, *mcphostv1.Lease]
	locks  locks
	// staying ends when this replica takes no more servers.
	staying context.Context
	leave   context.CancelFunc

	mu   sync.Mutex
	term *Term
	// peers has every host with a row, this one too, by id.
	peers map[string]*Peer
	// holders has the id that each lease names.
	holders map[string]string
	changed chan struct{}
}

// New does no I/O.
func New(deps service.Deps, node rpc.Replica) *Registry {
	r := &Registry{
		deps: deps, node: node, locks: locks(deps.Home.Data("mcp-hosts")),
		hosts: bus.NewTable[mcphostv1.Host](deps.Bus, "mcp_hosts"), leases: bus.NewTable[mcphostv1.Lease](deps.Bus, "mcp_leases"),
		peers: map[string]*Peer{}, holders: map[string]string{}, changed: make(chan struct{}),
	}
	r.hosts.MaxAge = rowLasts
	r.staying, r.leave = context.WithCancel(context.Background())
	return r
}

// Ensure creates the tables.
func (r *Registry) Ensure(ctx context.Context) error {
	if err := r.hosts.Ensure(ctx); err != nil {
		return err
	}
	return r.leases.Ensure(ctx)
}

// Run keeps this replica among the hosts until ctx ends, and every term with it.
func (r *Registry) Run(ctx context.Context) error {
	address, err := r.node.Address(ctx)
	if err != nil {
		return nil // it stopped before it listened
	}
	lock, unlock := r.locks.take()
	defer unlock()
	defer r.hangUp()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.hosts.Follow(ctx, func(row bus.Row[mcphostv1.Host]) { r.hear(row) }) })
	group.Go(func() error { return r.leases.Follow(ctx, r.noteLease) })
	group.Go(func() error {
		for pause(ctx, lookEvery) {
			r.sweep(ctx)
		}
		return nil
	})
	for ctx.Err() == nil {
		r.serveTerm(ctx, address, lock)
	}
	return group.Wait()
}

// Leave recalls this replica's leases and takes no more. It reports whether
// another replica is there to take them.
func (r *Registry) Leave() bool {
	r.leave()
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.rivals()) > 0
}

// Retire deletes this replica's row, so that nobody waits for it. Call it when
// Run has returned and every server has ended.
func (r *Registry) Retire() {
	if r.term == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), beatEvery)
	defer cancel()
	// If this fails, the others expel it.
	_, _ = r.hosts.Update(ctx, r.term.id, func(*mcphostv1.Host) (*mcphostv1.Host, error) { return nil, nil })
}

func (r *Registry) noteLease(row bus.Row[mcphostv1.Lease]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holders[row.Key] = row.Value.GetHost(); row.Value == nil {
		delete(r.holders, row.Key)
	}
	r.wake()
}

// wake tells those who wait for a lease to look again. The lock must be held.
func (r *Registry) wake() {
	close(r.changed)
	r.changed = make(chan struct{})
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
