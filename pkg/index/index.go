// Package index keeps a replica's own bbolt view of streams. The streams are
// the record: an index that is lost, damaged or in another format is rebuilt.
package index

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/bbolt"

	"github.com/parley-agents/parley/pkg/bus"
)

const (
	checkEvery = 10 * time.Second
	batchSize  = 4096
	batchBytes = 8 << 20
)

// By stream: the last sequence applied, and when the stream was created.
var positions, origins = []byte("positions"), []byte("origins")

// Schema says what an index holds.
type Schema struct {
	Name string
	// Version is part of the file's name. Raise it when Apply changes.
	Version int
	Buckets [][]byte
	// Apply indexes one message. It sees each once, in its stream's order.
	Apply func(context.Context, *bbolt.Tx, *jetstream.RawStreamMsg) error
}

// Index is an open index.
type Index struct {
	file   *file
	bus    *bus.Conn
	schema Schema

	mu      sync.Mutex // held while catching up
	checked map[string]time.Time
}

// Open opens the first of the schema's files in dir that no other replica holds.
func Open(dir string, conn *bus.Conn, schema Schema) (*Index, error) {
	f, err := claim(dir, fmt.Sprintf("%s-v%d", schema.Name, schema.Version), append([][]byte{positions, origins}, schema.Buckets...))
	if err != nil {
		return nil, fmt.Errorf("open the %s index in %s: %w", schema.Name, dir, err)
	}
	return &Index{file: f, bus: conn, schema: schema, checked: map[string]time.Time{}}, nil
}

// Close releases the file.
func (x *Index) Close() error { return x.file.db.Load().Close() }

// View reads the index as of the last CatchUp.
func (x *Index) View(read func(*bbolt.Tx) error) error { return x.file.use((*bbolt.DB).View, read) }

// Position is the last sequence of stream that the index has applied.
func (x *Index) Position(stream string) (seq uint64, err error) {
	err = x.View(func(tx *bbolt.Tx) error {
		if b := tx.Bucket(positions).Get([]byte(stream)); b != nil {
			seq = binary.BigEndian.Uint64(b)
		}
		return nil
	})
	return seq, err
}

// check starts the index afresh if it was built from another stream of this
// name, or from more than this one holds, as after a restore.
func (x *Index) check(ctx context.Context, name string) error {
	if time.Since(x.checked[name]) < checkEvery {
		return nil
	}
	last, err := x.Position(name)
	if err != nil {
		return err
	}
	stream, err := x.bus.JS.Stream(ctx, name)
	if err != nil {
		return fmt.Errorf("%w: %w", bus.ErrUnavailable, err)
	}
	info, known := stream.CachedInfo(), ""
	origin := info.Created.UTC().String()
	err = x.View(func(tx *bbolt.Tx) error {
		known = string(tx.Bucket(origins).Get([]byte(name)))
		return nil
	})
	if err == nil && (known != "" && known != origin || last > info.State.LastSeq) {
		known, err = "", x.file.reset(x.file.db.Load(), true)
		clear(x.checked)
	}
	if err == nil && known == "" {
		err = x.file.use((*bbolt.DB).Update, func(tx *bbolt.Tx) error { return tx.Bucket(origins).Put([]byte(name), []byte(origin)) })
	}
	if err == nil {
		x.checked[name] = time.Now()
	}
	return err
}

// CatchUp applies everything that stream has gained since the last time.
func (x *Index) CatchUp(ctx context.Context, stream string) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.check(ctx, stream); err != nil {
		return err
	}
	last, err := x.Position(stream)
	if err != nil {
		return err
	}
	var batch []*jetstream.RawStreamMsg
	size := 0
	for msg, err := range x.bus.Read(ctx, stream, ">", last+1) {
		if err != nil {
			return err
		}
		batch = append(batch, msg)
		if size += len(msg.Data); len(batch) == batchSize || size >= batchBytes {
			if err := x.apply(ctx, stream, last, batch); err != nil {
				return err
			}
			last, batch, size = msg.Sequence, batch[:0], 0
		}
	}
	return x.apply(ctx, stream, last, batch)
}

func (x *Index) apply(ctx context.Context, stream string, after uint64, batch []*jetstream.RawStreamMsg) error {
	if len(batch) == 0 {
		return nil
	}
	return x.file.use((*bbolt.DB).Update, func(tx *bbolt.Tx) error {
		if after > 0 && tx.Bucket(positions).Get([]byte(stream)) == nil { // a reader found it damaged meanwhile
			return errRebuilding
		}
		for _, msg := range batch {
			if err := x.schema.Apply(ctx, tx, msg); err != nil {
				return fmt.Errorf("index %s message %d: %w", stream, msg.Sequence, err)
			}
		}
		return tx.Bucket(positions).Put([]byte(stream), binary.BigEndian.AppendUint64(nil, batch[len(batch)-1].Sequence))
	})
}
