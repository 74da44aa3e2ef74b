package bus

import (
	"context"
	"errors"
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrBadKey means that a key cannot be part of a subject.
var ErrBadKey = errors.New("a key is made of letters, digits, '-' and '_', in parts joined by '.'")

var keyForm = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

const (
	maxKey          = 500
	operationHeader = "KV-Operation"
)

func validKey(key string) bool { return len(key) <= maxKey && keyForm.MatchString(key) }

// Table is a key-value bucket of one message type, written by compare-and-swap.
// It is laid out as a NATS bucket, but reads from the stream's leader, so a
// read never misses an acknowledged write.
type Table[T any, M Message[T]] struct {
	// MaxAge, if set before Ensure, drops a key that long after its last write.
	MaxAge time.Duration

	conn *Conn
	name string
}

// Row is one key's value. Value is nil for a key that is absent or deleted;
// Revision is what the next write of the key must name, either way.
type Row[T any] struct {
	Key      string
	Value    *T
	Revision uint64
}

// NewTable names a table. It does no I/O.
func NewTable[T any, M Message[T]](c *Conn, name string) *Table[T, M] {
	return &Table[T, M]{conn: c, name: name}
}

// Ensure creates the table. Its owner calls it on start.
func (t *Table[T, M]) Ensure(ctx context.Context) error {
	all := TableSubject(t.name, ">")
	return t.conn.EnsureStream(ctx, jetstream.StreamConfig{
		Name: TableStream(t.name), Subjects: []string{all}, MaxMsgsPerSubject: 1, MaxAge: t.MaxAge, Discard: jetstream.DiscardNew,
		RePublish: &jetstream.RePublish{Source: all, Destination: TableChangedSubject(t.name, ">"), HeadersOnly: true},
	})
}

// Get reads one key. A key that could never be written is absent.
func (t *Table[T, M]) Get(ctx context.Context, key string) (Row[T], error) {
	if !validKey(key) {
		return Row[T]{Key: key}, nil
	}
	msg, err := t.conn.Last(ctx, TableStream(t.name), TableSubject(t.name, key))
	if err != nil || msg == nil {
		return Row[T]{Key: key}, err
	}
	return t.Row(ctx, msg)
}

// Revision rises with every write to the table.
func (t *Table[T, M]) Revision(ctx context.Context) (uint64, error) {
	msg, err := t.conn.Last(ctx, TableStream(t.name), TableSubject(t.name, ">"))
	if msg == nil {
		return 0, err
	}
	return msg.Sequence, err
}

// Put writes value, or deletes the key if value is nil. It returns ErrConflict
// unless the key is still at revision.
func (t *Table[T, M]) Put(ctx context.Context, key string, value M, revision uint64) (uint64, error) {
	if !validKey(key) {
		return 0, ErrBadKey
	}
	subject, fence := TableSubject(t.name, key), jetstream.WithExpectLastSequencePerSubject(revision)
	if value == nil {
		return t.conn.Publish(ctx, &nats.Msg{Subject: subject, Header: nats.Header{operationHeader: {"DEL"}}}, fence)
	}
	return t.conn.Append(ctx, subject, value, fence)
}

// Update writes what change makes of a key's value, and starts over if another
// writer came first. Nil stands for absent on both sides. An error from change
// leaves the key as it is.
func (t *Table[T, M]) Update(ctx context.Context, key string, change func(M) (M, error)) (Row[T], error) {
	for {
		row, err := t.Get(ctx, key)
		if err != nil {
			return row, err
		}
		next, err := change(row.Value)
		if err != nil {
			return row, err
		}
		revision, err := t.Put(ctx, key, next, row.Revision)
		if !errors.Is(err, ErrConflict) {
			return Row[T]{Key: key, Value: next, Revision: revision}, err
		}
	}
}

// All yields the rows whose keys match pattern, a NATS wildcard such as ">".
func (t *Table[T, M]) All(ctx context.Context, pattern string) iter.Seq2[Row[T], error] {
	return func(yield func(Row[T], error) bool) {
		for msg, err := range t.conn.readLatest(ctx, TableStream(t.name), TableSubject(t.name, pattern)) {
			var row Row[T]
			if err == nil {
				row, err = t.Row(ctx, msg)
			}
			if (err != nil || row.Value != nil) && (!yield(row, err) || err != nil) {
				return
			}
		}
	}
}

// Follow hands every row to handle, deletions too, and then every change,
// until ctx ends. It waits for a table that does not exist yet.
func (t *Table[T, M]) Follow(ctx context.Context, handle func(Row[T])) error {
	changed := make(chan *nats.Msg, 1)
	err := t.conn.Subscribe(ctx, TableChangedSubject(t.name, ">"), func(msg *nats.Msg) {
		select {
		case changed <- msg:
		default:
		}
	})
	if err != nil {
		return err
	}
	var last uint64
	catchUp := func() error {
		for msg, err := range t.conn.Read(ctx, TableStream(t.name), TableSubject(t.name, ">"), last+1) {
			if err != nil {
				return err
			}
			row, err := t.Row(ctx, msg)
			if err != nil {
				return err
			}
			last = row.Revision
			handle(row)
		}
		return nil
	}
	for t.conn.Persist(ctx, "read table "+t.name, catchUp) == nil && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(time.Second):
		}
	}
	return nil
}

// Row decodes one message of the table's stream.
func (t *Table[T, M]) Row(ctx context.Context, msg *jetstream.RawStreamMsg) (Row[T], error) {
	row := Row[T]{Key: strings.TrimPrefix(msg.Subject, TableSubject(t.name, "")), Revision: msg.Sequence}
	if msg.Header.Get(operationHeader) != "" {
		return row, nil
	}
	row.Value = new(T)
	return row, t.conn.Decode(ctx, msg.Header, msg.Data, M(row.Value))
}
