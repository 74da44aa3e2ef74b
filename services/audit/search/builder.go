package search

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go/jetstream"
	"go.etcd.io/bbolt"
)

// builder gathers records, and stores them a block at a time.
type builder struct {
	store               store
	summarizer          *summarizer
	rows, lines, packed []byte
}

func newBuilder(tx *bbolt.Tx) *builder {
	return &builder{store: storeIn(tx), summarizer: newSummarizer()}
}

// appendMessages fills up the last block, and then adds new ones.
func appendMessages(tx *bbolt.Tx, batch []*jetstream.RawStreamMsg) error {
	b := newBuilder(tx)
	if key, rows := b.store.rows.Cursor().Last(); key != nil && len(rows) < blockRecords*rowSize {
		b.reopen(key, 0)
	}
	for _, msg := range batch {
		for r := range records(msg) {
			if b.add(r); len(b.rows) < blockRecords*rowSize {
				continue
			}
			if err := b.flush(); err != nil {
				return err
			}
		}
	}
	return b.flush()
}

// dropBelow removes the records whose ids are lower than first.
func dropBelow(tx *bbolt.Tx, first uint64) error {
	b := newBuilder(tx)
	cursor := b.store.rows.Cursor()
	for key, _ := cursor.First(); key != nil && binary.BigEndian.Uint64(key) < first; key, _ = cursor.Seek(key) {
		b.reopen(key, first)
		if err := b.store.delete(key); err != nil {
			return err
		}
	}
	return b.flush()
}

// reopen takes up a stored block's records from the id first on.
func (b *builder) reopen(key []byte, first uint64) {
	var r record
	stored := b.store.block(key)
	for i := range stored.size() {
		if stored.id(i) >= first {
			stored.read(i, &r)
			b.add(&r)
		}
	}
}

func (b *builder) add(r *record) {
	b.summarizer.add(r, len(b.rows)/rowSize)
	b.rows = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b.rows, r.id), r.conversation)
	b.lines = append(append(b.lines, r.line...), '\n')
}

func (b *builder) flush() error {
	if len(b.rows) == 0 {
		return nil
	}
	// bbolt holds on to what it is given until the transaction ends.
	key, rows := b.rows[:8], b.rows
	b.packed = s2.Encode(b.packed[:cap(b.packed)], b.lines)
	b.rows, b.lines = make([]byte, 0, blockRecords*rowSize), b.lines[:0]
	return errors.Join(b.store.summaries.Put(key, b.summarizer.summary()), b.store.rows.Put(key, rows), b.store.lines.Put(key, bytes.Clone(b.packed)))
}
