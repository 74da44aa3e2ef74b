package toolregistry

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/pkg/index"
)

// A place is a time in nanoseconds and then a call's id. The buckets are
//
//	inbox    id                 → the record, while it needs a person
//	queue    place of creation  → queued, for the same records
//	due      id                 → when the sweep should look at it, in Unix milliseconds
//	history  place of a verdict → the agent whose members may see it
var inboxBucket, queueBucket, dueBucket, historyBucket = []byte("inbox"), []byte("queue"), []byte("due"), []byte("history")

const timeBytes = 8

func placeOf(at *timestamppb.Timestamp, id string) []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(at.AsTime().UnixNano())), id...)
}

// queued is enough of a record to count it and to filter it:
//
//	| its expiry in Unix milliseconds, or 0 | openTo | 0 | its thread's key, unless it is a peer's |
type queued []byte

func queuedOf(call *registryv1.Record) queued {
	q := binary.BigEndian.AppendUint64(nil, uint64(call.GetExpires().AsTime().UnixMilli()))
	if q = append(q, openTo(call)+"\x00"...); len(call.GetCaller().GetVia()) == 0 {
		q = append(q, call.GetOrigin().GetThreadKey()...)
	}
	return q
}

func (q queued) expiredBy(now time.Time) bool {
	expires := int64(binary.BigEndian.Uint64(q))
	return expires != 0 && expires < now.UnixMilli()
}

func (q queued) names() (agent, thread []byte) {
	agent, thread, _ = bytes.Cut(q[timeBytes:], []byte{0})
	return agent, thread
}

func (in *inbox) open() (err error) {
	in.index, err = index.Open(in.deps.Home.Data("index"), in.deps.Bus,
		index.Schema{Name: "calls", Version: 2, Buckets: [][]byte{inboxBucket, queueBucket, dueBucket, historyBucket}, Apply: in.apply})
	return err
}

// view reads the index once it holds all that is stored.
func (in *inbox) view(ctx context.Context, read func(*bbolt.Tx) error) error {
	if err := in.index.CatchUp(ctx, bus.TableStream(bus.CallsTable)); err != nil {
		return err
	}
	return in.index.View(read)
}

func (in *inbox) apply(ctx context.Context, tx *bbolt.Tx, msg *jetstream.RawStreamMsg) error {
	row, err := in.gate.records.table.Row(ctx, msg)
	if err != nil {
		return err
	}
	for _, verdict := range row.Value.GetVerdicts() {
		if err := tx.Bucket(historyBucket).Put(placeOf(verdict.GetTime(), row.Key), []byte(openTo(row.Value))); err != nil {
			return err
		}
	}
	return errors.Join(dequeue(tx, row.Key), enqueue(tx, row), noteDue(tx.Bucket(dueBucket), row, msg.Time))
}

func dequeue(tx *bbolt.Tx, id string) error {
	data, was := tx.Bucket(inboxBucket).Get([]byte(id)), &registryv1.Record{}
	if err := proto.Unmarshal(data, was); err != nil || data == nil {
		return err
	}
	return errors.Join(tx.Bucket(queueBucket).Delete(placeOf(was.GetCreated(), id)), tx.Bucket(inboxBucket).Delete([]byte(id)))
}

func enqueue(tx *bbolt.Tx, row recordRow) error {
	if !needsPerson(row.Value) {
		return nil
	}
	data, err := proto.Marshal(row.Value)
	if err != nil {
		return err
	}
	return errors.Join(tx.Bucket(inboxBucket).Put([]byte(row.Key), data), tx.Bucket(queueBucket).Put(placeOf(row.Value.GetCreated(), row.Key), queuedOf(row.Value)))
}

func noteDue(bucket *bbolt.Bucket, row recordRow, written time.Time) error {
	due := written.Add(sweepEvery)
	if expires := row.Value.GetExpires(); expires != nil {
		due = expires.AsTime()
	} else if row.Value.GetState() != started {
		return bucket.Delete([]byte(row.Key))
	}
	return bucket.Put([]byte(row.Key), binary.BigEndian.AppendUint64(nil, uint64(due.UnixMilli())))
}
