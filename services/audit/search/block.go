package search

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"
	"go.etcd.io/bbolt"
)

// A block is up to 64 records in a row. Three buckets hold it, under its first record's id:
//
//	summaries  see summary
//	rows       | id, 8 bytes | conversation, 8 bytes | for each record
//	lines      the records as JSON Lines, compressed with S2
//
// The lines are a copy because NATS reads 8 MiB to find one message, and a page
// of rare records would have it do so for each.
const (
	summaryBucket = "summaries"
	rowBucket     = "rows"
	lineBucket    = "lines"

	blockRecords = 64
	rowSize      = 16
)

func keyOf(id uint64) []byte { return binary.BigEndian.AppendUint64(nil, id) }

// store is the blocks, for the length of one transaction.
type store struct{ summaries, rows, lines *bbolt.Bucket }

func storeIn(tx *bbolt.Tx) store {
	s := store{tx.Bucket([]byte(summaryBucket)), tx.Bucket([]byte(rowBucket)), tx.Bucket([]byte(lineBucket))}
	s.summaries.FillPercent, s.rows.FillPercent, s.lines.FillPercent = 1, 1, 1 // keys only ever ascend
	return s
}

func (s store) delete(key []byte) error {
	return errors.Join(s.summaries.Delete(key), s.rows.Delete(key), s.lines.Delete(key))
}

// block unpacks its lines only if one is asked for.
type block struct {
	store store
	key   []byte
	rows  []byte
	lines [][]byte
}

func (s store) block(key []byte) *block { return &block{store: s, key: key, rows: s.rows.Get(key)} }

func (b *block) size() int                 { return len(b.rows) / rowSize }
func (b *block) id(i int) uint64           { return binary.BigEndian.Uint64(b.rows[i*rowSize:]) }
func (b *block) conversation(i int) uint64 { return binary.BigEndian.Uint64(b.rows[i*rowSize+8:]) }

// read parses record i into r. Like bbolt, it panics at damage, and the index is then rebuilt.
func (b *block) read(i int, r *record) {
	if b.lines == nil {
		text, _ := s2.Decode(nil, b.store.lines.Get(b.key)) // a failure leaves no lines
		b.lines = bytes.Split(text, []byte("\n"))
	}
	if i >= len(b.lines) || !r.parse(b.id(i), b.lines[i]) {
		panic(fmt.Sprintf("block %x is unreadable", b.key))
	}
}
