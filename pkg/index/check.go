package index

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/bbolt"

	"github.com/parley-agents/parley/pkg/bus"
)

// By stream: the sequence and the time of the last message applied, 8 bytes
// each, and when the stream was created.
var positions, origins = []byte("positions"), []byte("origins")

// mark is what an index knows of a stream.
type mark struct {
	origin   string
	sequence uint64
	position []byte
}

func positionOf(msg *jetstream.RawStreamMsg) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, msg.Sequence), uint64(msg.Time.UnixNano()))
}

func putPosition(tx *bbolt.Tx, stream string, msg *jetstream.RawStreamMsg) error {
	return tx.Bucket(positions).Put([]byte(stream), positionOf(msg))
}

func (x *Index) mark(stream string) (at mark, err error) {
	err = x.View(func(tx *bbolt.Tx) error {
		at.origin = string(tx.Bucket(origins).Get([]byte(stream)))
		if at.position = bytes.Clone(tx.Bucket(positions).Get([]byte(stream))); at.position != nil {
			at.sequence = binary.BigEndian.Uint64(at.position)
		}
		return nil
	})
	return at, err
}

// check starts the index afresh if it was built from another stream of this
// name, or from messages that this one no longer ends with, as after a restore.
func (x *Index) check(ctx context.Context, name string) error {
	if time.Since(x.checked[name]) < checkEvery {
		return nil
	}
	at, err := x.mark(name)
	if err != nil {
		return err
	}
	stream, err := x.bus.JS.Stream(ctx, name)
	if err != nil {
		return fmt.Errorf("%w: %w", bus.ErrUnavailable, err)
	}
	info := stream.CachedInfo()
	origin := info.Created.UTC().String()
	if at.origin != "" && at.origin != origin || at.sequence > info.State.LastSeq || x.isReplaced(ctx, name, at) {
		at.origin, err = "", x.file.reset(x.file.db.Load(), true)
		clear(x.checked)
	}
	if err == nil && at.origin == "" {
		err = x.file.use((*bbolt.DB).Update, func(tx *bbolt.Tx) error { return tx.Bucket(origins).Put([]byte(name), []byte(origin)) })
	}
	if err == nil {
		x.checked[name] = time.Now()
	}
	return err
}

// isReplaced reports whether the last message applied has given its sequence
// to another. One that is merely gone proves nothing.
func (x *Index) isReplaced(ctx context.Context, stream string, at mark) bool {
	if at.sequence == 0 {
		return false
	}
	msg, err := x.bus.Message(ctx, stream, at.sequence)
	return err == nil && msg != nil && !bytes.Equal(positionOf(msg), at.position)
}
