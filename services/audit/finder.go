package audit

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/bbolt"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/index"
)

const (
	indexEvery = 2 * time.Second
	pageSize   = 256
	// The bucket of entries is by sequence. The other has the hash of the last
	// message that was indexed.
	entryBucket = "entries"
	lastBucket  = "last"
)

// finder is the index: one small entry for each message, appended in order.
// It only proposes messages. What is shown is read from the stream.
type finder struct {
	dir  string
	conn *bus.Conn

	mu    sync.Mutex
	index *index.Index // nil until it is needed
	ended bool
}

func schema() index.Schema {
	return index.Schema{
		Name: "audit", Version: 1, Buckets: [][]byte{[]byte(entryBucket), []byte(lastBucket)},
		Apply: func(_ context.Context, tx *bbolt.Tx, msg *jetstream.RawStreamMsg) error {
			entries := tx.Bucket([]byte(entryBucket))
			entries.FillPercent = 1
			return errors.Join(entries.Put(keyOf(msg.Sequence), entryOf(msg.Data)), tx.Bucket([]byte(lastBucket)).Put(keyOf(0), stampOf(msg.Header)))
		},
	}
}

func keyOf(sequence uint64) []byte { return binary.BigEndian.AppendUint64(nil, sequence) }

func stampOf(h nats.Header) []byte { return fmt.Appendf(nil, "%q", auditlog.LinkOf(h).Hash) }

func (f *finder) run(ctx context.Context) {
	for changes := watch(ctx, f.conn, time.Hour); changes.next(); {
		sleep(ctx, indexEvery)
		_ = f.conn.Persist(ctx, "index the audit trail", func() error {
			_, err := f.catchUp(ctx)
			return err
		})
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ended = true; f.index != nil {
		_ = f.index.Close() // every change to it is already on disk
	}
}

// catchUp returns the last sequence that the index has.
func (f *finder) catchUp(ctx context.Context) (uint64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.open(ctx); err != nil {
		return 0, err
	}
	if err := f.index.CatchUp(ctx, bus.AuditStream); err != nil {
		return 0, err
	}
	return f.index.Position(bus.AuditStream)
}

// open starts the index anew if the stream is no longer the one that it indexed.
func (f *finder) open(ctx context.Context) (err error) {
	if f.ended || ctx.Err() != nil {
		return errors.Join(errStopping, ctx.Err())
	}
	if f.index == nil {
		if f.index, err = index.Open(f.dir, f.conn, schema()); err != nil {
			return err
		}
	}
	if current, err := f.isCurrent(ctx); current || err != nil {
		return err
	}
	err = errors.Join(f.index.Close(), os.RemoveAll(f.dir))
	if f.index = nil; err == nil {
		f.index, err = index.Open(f.dir, f.conn, schema())
	}
	return err
}

func (f *finder) isCurrent(ctx context.Context) (current bool, err error) {
	position, err := f.index.Position(bus.AuditStream)
	if err != nil || position == 0 {
		return true, err
	}
	msg, err := message(ctx, f.conn, position)
	if err != nil {
		return false, err
	}
	err = f.index.View(func(tx *bbolt.Tx) error {
		current = bytes.Equal(tx.Bucket([]byte(lastBucket)).Get(keyOf(0)), stampOf(msg.Header))
		return nil
	})
	return current, err
}

// candidates returns a page of the sequences below before that may match, the newest first.
func (f *finder) candidates(match filter, before uint64) (sequences []uint64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.index == nil || f.ended {
		return nil, errStopping
	}
	err = f.index.View(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket([]byte(entryBucket)).Cursor()
		cursor.Seek(keyOf(before))
		for key, entry := cursor.Prev(); key != nil && len(sequences) < pageSize; key, entry = cursor.Prev() {
			if match.mayMatch(entry) {
				sequences = append(sequences, binary.BigEndian.Uint64(key))
			}
		}
		return nil
	})
	return sequences, err
}
