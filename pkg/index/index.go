// Package index keeps a replica's own bbolt view of streams. The streams are
// the record: an index that is lost, damaged or in another format is rebuilt.
package index

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/parley-agents/parley/pkg/bus"
)

const (
	maxReplicas = 64
	batchSize   = 4096
	batchBytes  = 8 << 20
)

var positions = []byte("positions")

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
	db     *bbolt.DB
	bus    *bus.Conn
	schema Schema
	mu     sync.Mutex // held while catching up
}

// Open opens the first of the schema's files in dir that no other replica holds.
func Open(dir string, conn *bus.Conn, schema Schema) (*Index, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	for replica := range maxReplicas {
		path := filepath.Join(dir, fmt.Sprintf("%s-v%d-%d.db", schema.Name, schema.Version, replica))
		db, err := open(path, schema)
		if errors.Is(err, bolterrors.ErrTimeout) {
			continue
		}
		if err != nil && os.Remove(path) == nil {
			db, err = open(path, schema)
		}
		if err != nil {
			return nil, fmt.Errorf("open index %s: %w", path, err)
		}
		return &Index{db: db, bus: conn, schema: schema}, nil
	}
	return nil, fmt.Errorf("more than %d replicas keep their %s index in %s", maxReplicas, schema.Name, dir)
}

func open(path string, schema Schema) (*bbolt.DB, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Nanosecond, FreelistType: bbolt.FreelistMapType})
	if err != nil {
		return nil, err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		for _, name := range append([][]byte{positions}, schema.Buckets...) {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Close releases the file.
func (x *Index) Close() error { return x.db.Close() }

// View reads the index as of the last CatchUp.
func (x *Index) View(read func(*bbolt.Tx) error) error { return x.db.View(read) }

// Position is the last sequence of stream that the index has applied.
func (x *Index) Position(stream string) (seq uint64, err error) {
	err = x.db.View(func(tx *bbolt.Tx) error {
		if b := tx.Bucket(positions).Get([]byte(stream)); b != nil {
			seq = binary.BigEndian.Uint64(b)
		}
		return nil
	})
	return seq, err
}

// CatchUp applies everything that stream has gained since the last time.
func (x *Index) CatchUp(ctx context.Context, stream string) error {
	x.mu.Lock()
	defer x.mu.Unlock()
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
			if err := x.apply(ctx, stream, batch); err != nil {
				return err
			}
			batch, size = batch[:0], 0
		}
	}
	return x.apply(ctx, stream, batch)
}

func (x *Index) apply(ctx context.Context, stream string, batch []*jetstream.RawStreamMsg) error {
	if len(batch) == 0 {
		return nil
	}
	return x.db.Update(func(tx *bbolt.Tx) error {
		for _, msg := range batch {
			if err := x.schema.Apply(ctx, tx, msg); err != nil {
				return fmt.Errorf("index %s message %d: %w", stream, msg.Sequence, err)
			}
		}
		return tx.Bucket(positions).Put([]byte(stream), binary.BigEndian.AppendUint64(nil, batch[len(batch)-1].Sequence))
	})
}
