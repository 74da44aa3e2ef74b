package lease

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"

	"github.com/parley-agents/parley/pkg/bus"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
)

// Peer is a replica in one of its terms.
type Peer struct {
	// Conn reaches it. Calls on it are cut off when it is expelled.
	Conn *grpc.ClientConn

	// The registry's lock guards the rest.
	row   bus.Row[mcphostv1.Host]
	heard time.Time
	// died is when its process was first known to have ended.
	died time.Time
}

// hear takes note of a host's row.
func (r *Registry) hear(row bus.Row[mcphostv1.Host]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch p := r.peers[row.Key]; {
	case p == nil && row.Value != nil:
		conn, err := r.node.Sibling(row.Value.GetAddress())
		if err != nil {
			r.deps.Log.Error("another replica's address is unusable", "error", err)
			return
		}
		r.peers[row.Key] = &Peer{Conn: conn, row: row, heard: time.Now()}
		r.wake()
	case p != nil && row.Value == nil:
		_ = p.Conn.Close()
		delete(r.peers, row.Key)
		r.wake()
	case p != nil && row.Revision > p.row.Revision:
		if row.Value.GetLeaving() != p.row.Value.GetLeaving() {
			r.wake()
		}
		p.row, p.heard = row, time.Now()
	}
}

// sweep expels the hosts that can no longer have a server running.
func (r *Registry) sweep(ctx context.Context) {
	for _, row := range r.gone() {
		_, err := r.hosts.Put(ctx, row.Key, nil, row.Revision)
		if err == nil {
			r.deps.Log.Info("a replica is gone, and its MCP servers are free", "address", row.Value.GetAddress())
			r.locks.discard(row.Value.GetLock())
		}
		if err == nil || errors.Is(err, bus.ErrConflict) {
			if now, err := r.hosts.Get(ctx, row.Key); err == nil {
				r.hear(now)
			}
		}
	}
}

func (r *Registry) gone() (rows []bus.Row[mcphostv1.Host]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.peers {
		if p.died.IsZero() && r.locks.abandoned(p.row.Value.GetLock()) {
			p.died = time.Now()
		}
		if time.Since(p.heard) > p.row.Value.GetLasts().AsDuration()+expelMargin || !p.died.IsZero() && time.Since(p.died) >= orphansLast {
			rows = append(rows, p.row)
		}
	}
	return rows
}

// rivals lists the other hosts that would take a server. The lock must be held.
func (r *Registry) rivals() (ids []string) {
	for id, p := range r.peers {
		mine := r.term != nil && p.row.Value.GetAddress() == r.term.address
		if !mine && !p.row.Value.GetLeaving() && p.died.IsZero() {
			ids = append(ids, id)
		}
	}
	return ids
}

func (r *Registry) hangUp() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.peers {
		_ = p.Conn.Close()
	}
}
