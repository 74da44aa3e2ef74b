// Package indexed gives a table orders to be listed in. A listing sees every
// write that was acknowledged before it, whichever replica made it, and costs
// the same however many rows there are.
package indexed

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/index"
	"github.com/parley-agents/parley/pkg/service"
)

// rows maps a row's key to its value, and places maps "<list>/<position>/<key>" to the key.
var rowsBucket, placesBucket = []byte("rows"), []byte("places")

const (
	// Writes are gathered for this long before they are indexed.
	gatherFor = 250 * time.Millisecond
	// A listing waits this long for a NATS replica that lags.
	lagLimit = 5 * time.Second
)

// Place is where a row stands in one list.
type Place struct{ List, Position string }

// Earliest is the position of t in a list that starts with the earliest.
func Earliest(t time.Time) string { return fmt.Sprintf("%016x", uint64(t.UnixMicro())) }

// Latest is the position of t in a list that starts with the latest.
func Latest(t time.Time) string { return fmt.Sprintf("%016x", ^uint64(t.UnixMicro())) }

// Table is a table with lists.
type Table[T any, M bus.Message[T]] struct {
	*bus.Table[T, M]
	deps    service.Deps
	name    string
	places  func(M) []Place
	index   *index.Index
	written chan struct{}
}

// New names a table, whose rows stand where places says. It does no I/O.
func New[T any, M bus.Message[T]](deps service.Deps, name string, places func(M) []Place) *Table[T, M] {
	return &Table[T, M]{Table: bus.NewTable[T, M](deps.Bus, name), deps: deps, name: name, places: places, written: make(chan struct{}, 1)}
}

// Ensure creates the table and opens its index, which Close releases.
func (t *Table[T, M]) Ensure(ctx context.Context) (err error) {
	if err := t.Table.Ensure(ctx); err != nil {
		return err
	}
	t.index, err = index.Open(t.deps.Home.Data("index"), t.deps.Bus,
		index.Schema{Name: t.name, Version: 1, Buckets: [][]byte{rowsBucket, placesBucket}, Apply: t.apply})
	return err
}

// Close releases the index, if Ensure opened it.
func (t *Table[T, M]) Close() {
	if t.index != nil {
		_ = t.index.Close() // it can be rebuilt
	}
}

// Put is the table's, and tells Run.
func (t *Table[T, M]) Put(ctx context.Context, key string, value M, revision uint64) (uint64, error) {
	defer t.wake()
	return t.Table.Put(ctx, key, value, revision)
}

// Update is the table's, and tells Run.
func (t *Table[T, M]) Update(ctx context.Context, key string, change func(M) (M, error)) (bus.Row[T], error) {
	defer t.wake()
	return t.Table.Update(ctx, key, change)
}

func (t *Table[T, M]) wake() {
	select {
	case t.written <- struct{}{}:
	default:
	}
}

// Run indexes soon after this replica writes, so that no listing meets a backlog.
func (t *Table[T, M]) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.written:
		}
		select {
		case <-ctx.Done():
		case <-time.After(gatherFor):
			_ = t.index.CatchUp(ctx, bus.TableStream(t.name)) // the next listing tries again, and reports
		}
	}
}

// catchUp goes as far as the stream's leader has, although it may read from a follower.
func (t *Table[T, M]) catchUp(ctx context.Context) error {
	stream := bus.TableStream(t.name)
	want, err := t.Revision(ctx)
	for deadline := time.Now().Add(lagLimit); err == nil; time.Sleep(5 * time.Millisecond) {
		if err := t.index.CatchUp(ctx, stream); err != nil {
			return err
		}
		if have, err := t.index.Position(stream); err != nil || have >= want {
			return err
		}
		if time.Now().After(deadline) {
			err = fmt.Errorf("%w: a replica of %s lags", bus.ErrUnavailable, stream)
		}
	}
	return err
}

func (t *Table[T, M]) apply(ctx context.Context, tx *bbolt.Tx, msg *jetstream.RawStreamMsg) error {
	row, err := t.Row(ctx, msg)
	if err != nil {
		return err
	}
	if err := t.remove(tx, row.Key); err != nil || row.Value == nil {
		return err
	}
	for _, place := range t.places(row.Value) {
		if err := tx.Bucket(placesBucket).Put(place.of(row.Key), []byte(row.Key)); err != nil {
			return err
		}
	}
	data, err := proto.Marshal(M(row.Value))
	if err != nil {
		return err
	}
	return tx.Bucket(rowsBucket).Put([]byte(row.Key), data)
}

func (t *Table[T, M]) remove(tx *bbolt.Tx, key string) error {
	old, err := t.read(tx, key)
	if err != nil || old.Value == nil {
		return err
	}
	for _, place := range t.places(old.Value) {
		if err := tx.Bucket(placesBucket).Delete(place.of(key)); err != nil {
			return err
		}
	}
	return tx.Bucket(rowsBucket).Delete([]byte(key))
}

func (t *Table[T, M]) read(tx *bbolt.Tx, key string) (bus.Row[T], error) {
	row, data := bus.Row[T]{Key: key}, tx.Bucket(rowsBucket).Get([]byte(key))
	if data == nil {
		return row, nil
	}
	row.Value = new(T)
	return row, proto.Unmarshal(data, M(row.Value))
}

func (p Place) of(key string) []byte { return []byte(p.List + "/" + p.Position + "/" + key) }
