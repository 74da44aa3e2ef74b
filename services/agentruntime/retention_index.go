package agentruntime

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/bbolt"

	"github.com/parley-agents/parley/pkg/bus"
	retentionv1 "github.com/parley-agents/parley/pkg/gen/parley/retention/v1"
	"github.com/parley-agents/parley/pkg/index"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// The buckets are
//
//	ages   thread key           → the time in ns and the sequence of its last message
//	blobs  thread key + digest  → the digest of a blob that the thread refers to
const agesBucket, blobsBucket = "ages", "blobs"

// ageIndex is the sweeper's alone, and exists only once retention is on.
type ageIndex struct {
	store journal.Store
	dir   string
	index *index.Index
}

func (x *ageIndex) catchUp(ctx context.Context) (err error) {
	if x.index == nil {
		x.index, err = index.Open(x.dir, x.store.Bus, index.Schema{
			Name: "ages", Version: 1, Buckets: [][]byte{[]byte(agesBucket), []byte(blobsBucket)}, Apply: x.apply,
		})
	}
	for p := 0; p < bus.ThreadPartitions && err == nil; p++ {
		err = x.index.CatchUp(ctx, bus.ThreadStream(p))
	}
	return err
}

func (x *ageIndex) close() {
	if x.index != nil {
		_ = x.index.Close() // it can be rebuilt
	}
}

func (x *ageIndex) apply(ctx context.Context, tx *bbolt.Tx, msg *jetstream.RawStreamMsg) error {
	m, err := x.store.Decode(ctx, msg)
	if err != nil {
		return err
	}
	ages, blobs, key := tx.Bucket([]byte(agesBucket)), tx.Bucket([]byte(blobsBucket)), []byte(m.Key)
	if expires, err := x.store.Expires(ctx, m); expires || err != nil {
		return errors.Join(err, ages.Delete(key), deletePrefix(blobs, key))
	}
	digests := []string{bus.BlobOf(msg.Header)}
	for _, event := range m.Entry.GetEvents() {
		digests = append(digests, event.GetStarted().GetSetup(), event.GetResult().GetStored())
	}
	for _, digest := range digests {
		if digest != "" && err == nil {
			err = blobs.Put([]byte(string(m.Key)+digest), []byte(digest))
		}
	}
	age := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(m.Time.UnixNano())), m.Seq)
	return errors.Join(err, ages.Put(key, age))
}

// olderThan returns a batch of the threads from a key on, and the key after it, or "".
func (x *ageIndex) olderThan(limit time.Time, from string) (old []*retentionv1.Thread, next string, err error) {
	err = x.index.View(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket([]byte(agesBucket)).Cursor()
		key, age := cursor.Seek([]byte(from))
		for ; key != nil && len(old) < batchThreads; key, age = cursor.Next() {
			if int64(binary.BigEndian.Uint64(age)) < limit.UnixNano() {
				old = append(old, &retentionv1.Thread{Key: string(key), Through: binary.BigEndian.Uint64(age[timeBytes:])})
			}
		}
		next = string(key)
		return nil
	})
	return old, next, err
}

// blobs is every blob that a stored thread refers to.
func (x *ageIndex) blobs(ctx context.Context) (bus.Digests, error) {
	if err := x.catchUp(ctx); err != nil {
		return nil, err
	}
	used := bus.Digests{}
	return used, x.index.View(func(tx *bbolt.Tx) error {
		for p := range bus.ThreadPartitions {
			if !x.index.Covers(tx, bus.ThreadStream(p)) {
				return errors.New("the index of ages is being rebuilt")
			}
		}
		return tx.Bucket([]byte(blobsBucket)).ForEach(func(_, digest []byte) error {
			used[string(digest)] = true
			return nil
		})
	})
}

func deletePrefix(bucket *bbolt.Bucket, prefix []byte) (err error) {
	cursor := bucket.Cursor()
	for key, _ := cursor.Seek(prefix); bytes.HasPrefix(key, prefix) && err == nil; key, _ = cursor.Seek(prefix) {
		err = cursor.Delete()
	}
	return err
}
