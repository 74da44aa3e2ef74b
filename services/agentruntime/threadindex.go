package agentruntime

import (
	"context"
	"encoding/binary"
	"errors"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/digest"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/index"
	"github.com/parley-agents/parley/pkg/pause"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// A thread is in two scopes: everyone's, and its principal's. The buckets are
//
//	threads  key                          → runtime.v1.Thread
//	recent   scope + last use in ns + key → agent, a zero byte, and its name and title in lower case
//	usage    day + agent                  → runtime.v1.DailyUsage
var threadsBucket, recentBucket, usageBucket = []byte("threads"), []byte("recent"), []byte("usage")

const (
	titleBytes = 100
	// Unasked, the index catches up this often, and rests this many times as long as it works.
	catchUpEvery = 5 * time.Second
	restFactor   = 24
)

// threadIndex lists threads and counts their tokens. Turns never wait for it:
// it follows the journals at leisure, and catches up in full when asked.
type threadIndex struct {
	store journal.Store
	index *index.Index
}

func (x *threadIndex) open(dir string) (err error) {
	x.index, err = index.Open(dir, x.store.Bus, index.Schema{
		Name: "threads", Version: 2, Buckets: [][]byte{threadsBucket, recentBucket, usageBucket}, Apply: x.apply,
	})
	return err
}

// follow keeps the index close behind the journals until ctx ends.
func (x *threadIndex) follow(ctx context.Context, log hclog.Logger) {
	for pause.For(ctx, catchUpEvery) == nil {
		for p := range bus.ThreadPartitions {
			began := time.Now()
			if err := x.index.CatchUp(ctx, bus.ThreadStream(p)); err != nil {
				log.Debug("the index of threads did not catch up", "error", err)
				break
			}
			if pause.For(ctx, restFactor*time.Since(began)) != nil {
				return
			}
		}
	}
}

// view reads the index once it holds all that is stored.
func (x *threadIndex) view(ctx context.Context, read func(*bbolt.Tx) error) error {
	for p := range bus.ThreadPartitions {
		if err := x.index.CatchUp(ctx, bus.ThreadStream(p)); err != nil {
			return err
		}
	}
	return x.index.View(read)
}

func (x *threadIndex) apply(ctx context.Context, tx *bbolt.Tx, msg *jetstream.RawStreamMsg) error {
	m, err := x.store.Decode(ctx, msg)
	if err != nil {
		return err
	}
	thread, err := threadAt(tx, []byte(m.Key))
	if err != nil {
		return err
	}
	expires, err := x.store.Expires(ctx, m)
	switch req := m.Input.GetRequest(); {
	case err != nil:
		return err
	case expires:
		return dropThread(tx, thread)
	case req != nil:
		noteRequest(thread, m.Key, req)
	case m.Entry != nil && thread.GetKey() != "":
		noteEntry(thread, m.Entry)
		if err := countUsage(tx, thread.GetAgent(), m); err != nil {
			return err
		}
	default:
		return nil
	}
	return putThread(tx, thread, m.Time)
}

func threadAt(tx *bbolt.Tx, key []byte) (*runtimev1.Thread, error) {
	thread := &runtimev1.Thread{}
	return thread, proto.Unmarshal(tx.Bucket(threadsBucket).Get(key), thread)
}

func putThread(tx *bbolt.Tx, thread *runtimev1.Thread, used time.Time) error {
	recent, text := tx.Bucket(recentBucket), []byte(thread.GetAgent()+"\x00"+strings.ToLower(thread.GetName()+"\n"+thread.GetTitle()))
	recent.FillPercent = 1 // each scope grows only at its end
	for _, principal := range []string{"", thread.GetPrincipal()} {
		if err := errors.Join(recent.Delete(placeOf(thread, principal, thread.GetUpdated().AsTime())), recent.Put(placeOf(thread, principal, used), text)); err != nil {
			return err
		}
	}
	thread.Updated = timestamppb.New(used)
	return putMessage(tx.Bucket(threadsBucket), thread.GetKey(), thread)
}

func placeOf(thread *runtimev1.Thread, principal string, used time.Time) []byte {
	return append(binary.BigEndian.AppendUint64(scopeOf(principal), uint64(used.UnixNano())), thread.GetKey()...)
}

func dropThread(tx *bbolt.Tx, thread *runtimev1.Thread) error {
	recent, used := tx.Bucket(recentBucket), thread.GetUpdated().AsTime()
	return errors.Join(recent.Delete(placeOf(thread, "", used)), recent.Delete(placeOf(thread, thread.GetPrincipal(), used)),
		tx.Bucket(threadsBucket).Delete([]byte(thread.GetKey())))
}

func putMessage(bucket *bbolt.Bucket, key string, value proto.Message) error {
	data, err := proto.Marshal(value)
	if err != nil {
		return err
	}
	return bucket.Put([]byte(key), data)
}

// scopeOf starts the keys of one principal's threads, or with "" of everyone's.
func scopeOf(principal string) []byte {
	if principal == "" {
		return []byte("*")
	}
	return []byte(digest.Of(principal)[:16])
}

func noteRequest(thread *runtimev1.Thread, key journal.Key, req *threadv1.Request) {
	if thread.GetKey() == "" {
		thread.Key, thread.Name, thread.Agent, thread.Principal = string(key), req.GetThread(), req.GetAgent(), req.GetCaller().GetPrincipal()
		thread.Title, thread.Caller = titleOf(req.GetText()), caller.Display(req.GetCaller())
	}
	if thread.GetState() != "waiting" {
		thread.State = "running"
	}
}

func titleOf(message string) string {
	message = strings.TrimSpace(message)
	start := message[:runeStart(message, titleBytes)]
	title := strings.Join(strings.Fields(start), " ")
	if len(start) < len(message) {
		title += "…"
	}
	return title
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
