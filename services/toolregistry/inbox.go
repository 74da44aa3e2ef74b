package toolregistry

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/bus"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/pkg/index"
	"github.com/parley-agents/parley/pkg/service"
)

const sweepEvery = time.Second

// The index holds the records that are not at rest:
//
//	inbox  id → the record, while it needs a person
//	due    id → when the sweep should look at it, in Unix milliseconds
var inboxBucket, dueBucket = []byte("inbox"), []byte("due")

// inbox is the calls that wait for a person.
type inbox struct {
	registryv1.UnimplementedApprovalServiceServer
	deps  service.Deps
	gate  *gate
	index *index.Index
}

func (in *inbox) open() (err error) {
	in.index, err = index.Open(in.deps.Home.Data("index"), in.deps.Bus,
		index.Schema{Name: "calls", Version: 1, Buckets: [][]byte{inboxBucket, dueBucket}, Apply: in.apply})
	return err
}

func (in *inbox) apply(ctx context.Context, tx *bbolt.Tx, msg *jetstream.RawStreamMsg) error {
	row, err := in.gate.records.table.Row(ctx, msg)
	if err != nil {
		return err
	}
	var listed, due []byte
	if needsPerson(row.Value) {
		if listed, err = proto.Marshal(row.Value); err != nil {
			return err
		}
	}
	if expires := row.Value.GetExpires(); expires != nil {
		due = binary.BigEndian.AppendUint64(nil, uint64(expires.AsTime().UnixMilli()))
	} else if row.Value.GetState() == started {
		due = binary.BigEndian.AppendUint64(nil, uint64(msg.Time.Add(sweepEvery).UnixMilli()))
	}
	if err := set(tx.Bucket(inboxBucket), row.Key, listed); err != nil {
		return err
	}
	return set(tx.Bucket(dueBucket), row.Key, due)
}

func set(bucket *bbolt.Bucket, key string, value []byte) error {
	if value == nil {
		return bucket.Delete([]byte(key))
	}
	return bucket.Put([]byte(key), value)
}

// each catches the index up, and visits one bucket.
func (in *inbox) each(ctx context.Context, bucket []byte, visit func(id, value []byte) error) error {
	if err := in.index.CatchUp(ctx, bus.TableStream(bus.CallsTable)); err != nil {
		return err
	}
	return in.index.View(func(tx *bbolt.Tx) error { return tx.Bucket(bucket).ForEach(visit) })
}

func (in *inbox) ListApprovals(_ *registryv1.ListApprovalsRequest, stream registryv1.ApprovalService_ListApprovalsServer) error {
	var calls []*registryv1.Record
	err := in.each(stream.Context(), inboxBucket, func(_, value []byte) error {
		calls = append(calls, &registryv1.Record{})
		return proto.Unmarshal(value, calls[len(calls)-1])
	})
	if err != nil {
		return err
	}
	slices.SortFunc(calls, func(a, b *registryv1.Record) int { return a.GetCreated().AsTime().Compare(b.GetCreated().AsTime()) })
	for _, call := range slices.DeleteFunc(calls, hasExpired) {
		if err := stream.Send(&registryv1.ListApprovalsResponse{Record: call}); err != nil {
			return err
		}
	}
	return nil
}

func (in *inbox) sweepUntilDone(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(sweepEvery):
		}
		if err := in.sweep(ctx); err != nil && ctx.Err() == nil {
			in.deps.Log.Debug("the sweep of call records failed", "error", err)
		}
	}
}

// sweep ends the waits that have run out, and finds calls whose gate has died.
func (in *inbox) sweep(ctx context.Context) error {
	var ids []string
	now := uint64(time.Now().UnixMilli())
	err := in.each(ctx, dueBucket, func(id, due []byte) error {
		if binary.BigEndian.Uint64(due) <= now {
			ids = append(ids, string(id))
		}
		return nil
	})
	for i := 0; i < len(ids) && err == nil; i++ {
		var row recordRow
		switch row, err = in.gate.records.table.Get(ctx, ids[i]); {
		case hasExpired(row.Value):
			_, err = in.gate.expire(ctx, row)
		case row.Value.GetState() == started:
			_, err = in.gate.adoptIfOrphaned(ctx, row)
		}
	}
	return err
}
