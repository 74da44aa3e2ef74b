package agentruntime

import (
	"context"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/index"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// threadsBucket maps a thread's key to its runtime.v1.Thread.
var threadsBucket = []byte("threads")

// threadIndex lists threads. It catches up when asked, so turns never pay for it.
type threadIndex struct {
	store journal.Store
	index *index.Index
}

func (x *threadIndex) open(dir string) (err error) {
	x.index, err = index.Open(dir, x.store.Bus, index.Schema{Name: "threads", Version: 1, Buckets: [][]byte{threadsBucket}, Apply: x.apply})
	return err
}

func (x *threadIndex) apply(ctx context.Context, tx *bbolt.Tx, msg *jetstream.RawStreamMsg) error {
	m, err := x.store.Decode(ctx, msg)
	if err != nil {
		return err
	}
	bucket, thread := tx.Bucket(threadsBucket), &runtimev1.Thread{}
	if err := proto.Unmarshal(bucket.Get([]byte(m.Key)), thread); err != nil {
		return err
	}
	switch req := m.Input.GetRequest(); {
	case req != nil:
		thread.Key, thread.Name, thread.Agent, thread.Principal = string(m.Key), req.GetThread(), req.GetAgent(), req.GetCaller().GetPrincipal()
		if thread.State != "waiting" {
			thread.State = "running"
		}
	case m.Entry != nil:
		noteEntry(thread, m.Entry)
	default:
		return nil
	}
	thread.Updated = timestamppb.New(m.Time)
	data, err := proto.Marshal(thread)
	if err != nil {
		return err
	}
	return bucket.Put([]byte(m.Key), data)
}

func noteEntry(thread *runtimev1.Thread, entry *threadv1.Entry) {
	if thread.GetParkedTurn() == entry.GetTurn() {
		thread.ParkedTurn = 0
	}
	for _, event := range entry.GetEvents() {
		if event.GetEnded() != nil {
			thread.Turns++
		} else if event.GetParked() != nil {
			thread.ParkedTurn = entry.GetTurn()
		}
	}
	switch {
	case entry.GetLease() != 0:
		thread.State = "running"
	case thread.GetParkedTurn() != 0:
		thread.State = "waiting"
	default:
		thread.State = "idle"
	}
}

// list returns the threads that keep accepts, the most recently used first.
func (x *threadIndex) list(ctx context.Context, keep func(*runtimev1.Thread) bool) (threads []*runtimev1.Thread, err error) {
	for p := range bus.ThreadPartitions {
		if err := x.index.CatchUp(ctx, bus.ThreadStream(p)); err != nil {
			return nil, err
		}
	}
	err = x.index.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(threadsBucket).ForEach(func(_, data []byte) error {
			thread := &runtimev1.Thread{}
			err := proto.Unmarshal(data, thread)
			if keep(thread) {
				threads = append(threads, thread)
			}
			return err
		})
	})
	slices.SortFunc(threads, func(a, b *runtimev1.Thread) int { return b.GetUpdated().AsTime().Compare(a.GetUpdated().AsTime()) })
	return threads, err
}
