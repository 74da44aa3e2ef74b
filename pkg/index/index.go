// Package index keeps a replica's own bbolt view of streams. The streams are
// the record: an index that is lost, damaged or in another format is rebuilt.
package index

import (
	"context"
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

// Schema says what an index holds.
type Schema struct {
	Name string
	// Version is part of the file's name. Raise it when Apply changes.
	Version int
	Buckets [][]byte
	// Apply indexes one message. It sees each once, in its stream's order.
	Apply func(context.Context, *bbolt.Tx, *jetstream.RawStreamMsg) error
	// ApplyAll, if set, takes Apply's place, and sees all of a transaction's messages at once.
	ApplyAll func(*bbolt.Tx, []*jetstream.RawStreamMsg) error
}

func (s Schema) apply(ctx context.Context, tx *bbolt.Tx, batch []*jetstream.RawStreamMsg) error {
	if s.ApplyAll != nil {
		return s.ApplyAll(tx, batch)
	}
	for _, msg := range batch {
		if err := s.Apply(ctx, tx, msg); err != nil {
			return fmt.Errorf("message %d: %w", msg.Sequence, err)
		}
	}
	return nil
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

// Update changes the index between two catch-ups, to drop what its stream has lost.
func (x *Index) Update(write func(*bbolt.Tx) error) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.file.use((*bbolt.DB).Update, write)
}

// Position is the last sequence of stream that the index has applied.
func (x *Index) Position(stream string) (uint64, error) {
	at, err := x.mark(stream)
	return at.sequence, err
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
		if err := x.schema.apply(ctx, tx, batch); err != nil {
			return fmt.Errorf("index %s: %w", stream, err)
		}
		return putPosition(tx, stream, batch[len(batch)-1])
	})
}
