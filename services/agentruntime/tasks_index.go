package agentruntime

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/bbolt"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
	"github.com/parley-agents/parley/pkg/index"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// An owner is the digest of a principal and an agent. The buckets are
//
//	owners  thread key       → owner
//	tasks   owner + task id  → task.v1.Task: its id, its time, and its state once it has ended
const (
	ownersBucket = "owners"
	tasksBucket  = "tasks"
)

// taskIndex finds one owner's tasks without reading anyone else's. It is opened
// and brought up to date when asked, so neither starts nor turns pay for it.
type taskIndex struct {
	store journal.Store
	dir   string

	mu     sync.Mutex
	index  *index.Index
	closed bool
}

func taskOwner(principal, agent string) string { return digest.Of(principal, agent) }

func (x *taskIndex) open() (_ *index.Index, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch {
	case x.closed:
		return nil, status.Error(codes.Unavailable, "the runtime is stopping")
	case x.index == nil:
		x.index, err = index.Open(x.dir, x.store.Bus, index.Schema{
			Name: "tasks", Version: 1, Buckets: [][]byte{[]byte(ownersBucket), []byte(tasksBucket)}, Apply: x.apply,
		})
	}
	return x.index, err
}

func (x *taskIndex) close() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.closed = true; x.index == nil {
		return nil
	}
	return x.index.Close()
}

func (x *taskIndex) apply(ctx context.Context, tx *bbolt.Tx, msg *jetstream.RawStreamMsg) error {
	m, err := x.store.Decode(ctx, msg)
	if err != nil {
		return err
	}
	owners, row := tx.Bucket([]byte(ownersBucket)), &taskv1.Task{Updated: timestamppb.New(m.Time)}
	owner := string(owners.Get([]byte(m.Key)))
	expires, err := x.store.Expires(ctx, m)
	switch req := m.Input.GetRequest(); {
	case err != nil:
		return err
	case expires:
		return errors.Join(owners.Delete([]byte(m.Key)), deletePrefix(tx.Bucket([]byte(tasksBucket)), []byte(owner+string(m.Key))))
	case isTask(req):
		owner, row.Id = taskOwner(req.GetCaller().GetPrincipal(), req.GetAgent()), taskID(m.Key, m.Seq)
		if err := owners.Put([]byte(m.Key), []byte(owner)); err != nil {
			return err
		}
	case m.Entry != nil && owner != "":
		if row.Id = taskID(m.Key, m.Entry.GetTurn()); endOf(m.Entry) != nil {
			row.State = stateAfter(endOf(m.Entry))
		}
	default:
		return nil
	}
	data, err := proto.Marshal(row)
	if err != nil {
		return err
	}
	return tx.Bucket([]byte(tasksBucket)).Put([]byte(owner+row.GetId()), data)
}

// rows returns an owner's tasks: those of one thread, or with "" of all.
func (x *taskIndex) rows(ctx context.Context, owner string, thread journal.Key) (rows []*taskv1.Task, err error) {
	opened, err := x.open()
	for p := 0; err == nil && p < bus.ThreadPartitions; p++ {
		err = opened.CatchUp(ctx, bus.ThreadStream(p))
	}
	if err != nil {
		return nil, err
	}
	err = opened.View(func(tx *bbolt.Tx) error {
		prefix, cursor := []byte(owner+string(thread)), tx.Bucket([]byte(tasksBucket)).Cursor()
		for key, data := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); key, data = cursor.Next() {
			row := &taskv1.Task{}
			if err := proto.Unmarshal(data, row); err != nil {
				return err
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}
