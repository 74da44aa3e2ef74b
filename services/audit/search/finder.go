// Package search finds audit records by their fields and their words. A query
// reads a few bytes for every 64 records, and then only the records that match,
// however rare its terms are, alone or together.
package search

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"sync"

	"go.etcd.io/bbolt"

	"github.com/parley-agents/parley/pkg/bus"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/pkg/index"
)

// Finder is a replica's index of the audit stream.
type Finder struct {
	dir  string
	conn *bus.Conn

	mu     sync.Mutex
	index  *index.Index // nil until it is needed
	closed bool
}

// NewFinder returns a finder that keeps its file in dir. It does no I/O.
func NewFinder(dir string, conn *bus.Conn) *Finder { return &Finder{dir: dir, conn: conn} }

// Close releases the file for good.
func (f *Finder) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed = true; f.index != nil {
		_ = f.index.Close() // every change to it is already on disk
	}
}

func (f *Finder) open() (_ *index.Index, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, fmt.Errorf("%w: the audit service is stopping", bus.ErrUnavailable)
	}
	if f.index == nil {
		f.index, err = index.Open(f.dir, f.conn, index.Schema{
			Name: "audit", Version: 2, ApplyAll: appendMessages,
			Buckets: [][]byte{[]byte(summaryBucket), []byte(rowBucket), []byte(lineBucket)},
		})
	}
	return f.index, err
}

// Find answers q, the newest first, from all that was stored before it was
// called. It also returns the last sequence that it looked at.
func (f *Finder) Find(ctx context.Context, q Query) (found []*auditv1.Entry, last uint64, err error) {
	x, err := f.current(ctx)
	if err == nil {
		last, err = x.Position(bus.AuditStream)
	}
	if err != nil {
		return nil, 0, err
	}
	q.end = firstID(last + 1) // others may catch up further meanwhile
	q.Before = cmp.Or(q.Before, q.end)
	err = x.View(func(tx *bbolt.Tx) error {
		found = q.run(tx)
		return nil
	})
	return found, last, err
}

// CatchUp adds what the stream has gained, and drops what it has lost at its start.
func (f *Finder) CatchUp(ctx context.Context) error {
	_, err := f.current(ctx)
	return err
}

func (f *Finder) current(ctx context.Context) (*index.Index, error) {
	stream, err := f.conn.JS.Stream(ctx, bus.AuditStream)
	if err != nil {
		return nil, fmt.Errorf("%w: read the audit stream: %w", bus.ErrUnavailable, err)
	}
	x, err := f.open()
	if err != nil {
		return nil, err
	}
	if err := x.CatchUp(ctx, bus.AuditStream); err != nil {
		return nil, err
	}
	return x, trim(x, firstID(stream.CachedInfo().State.FirstSeq))
}

func trim(x *index.Index, first uint64) error {
	stale := false
	err := x.View(func(tx *bbolt.Tx) error {
		key, _ := storeIn(tx).rows.Cursor().First()
		stale = key != nil && binary.BigEndian.Uint64(key) < first
		return nil
	})
	if !stale {
		return err
	}
	return x.Update(func(tx *bbolt.Tx) error { return dropBelow(tx, first) })
}
