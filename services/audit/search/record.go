package search

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/auditlog"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
)

// field is a part of a record.
type field int

const (
	// These are found by their value, and by their words.
	action field = iota
	principal
	agent
	thread
	target
	call
	outcome
	// These follow from others, and are found by their value alone.
	kind
	conversation
	side
	// These are found by their words alone.
	service
	caller
	via
	detail
	// payload is the arguments and the result.
	payload
	// The time is not a term.
	when
	fields
)

func (f field) isExact() bool  { return f <= side }
func (f field) hasWords() bool { return f <= outcome || service <= f && f <= payload }

// names has the writer's name of each field that comes before the payload.
var names = [fields]string{
	when: "time", service: "service", action: "action", caller: "caller", principal: "principal", via: "via",
	agent: "agent", thread: "thread", target: "target", call: "call", outcome: "outcome", detail: "detail",
}

func fieldNamed(name []byte) field {
	for f, known := range &names {
		if known == string(name) {
			return field(f)
		}
	}
	return payload
}

const lineBits = 16

// Sequence is the message that holds the record with an id.
func Sequence(id uint64) uint64 { return id >> lineBits }

func firstID(sequence uint64) uint64 { return sequence << lineBits }

// record is one line. Its values are as the line spells them, less a string's quotes.
type record struct {
	id     uint64
	line   []byte
	time   time.Time
	values [fields][]byte
	// conversation is 0 unless the record is an exchange.
	conversation uint64
}

func (r *record) entry() *auditv1.Entry {
	return &auditv1.Entry{Id: r.id, Record: bytes.Clone(r.line), Conversation: string(r.values[conversation])}
}

// records yields a message's records, each in the place of the last. It skips what is no record.
func records(msg *jetstream.RawStreamMsg) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		var r record
		id := firstID(msg.Sequence)
		for line := range bytes.Lines(msg.Data) {
			if Sequence(id) != msg.Sequence || r.parse(id, bytes.TrimSpace(line)) && !yield(&r) {
				return
			}
			id++
		}
	}
}

// parse reports whether line has an action. It relies on the writer's layout, in
// which the names come before the payload, since decoding every record would
// double the cost of indexing. Filter.admits checks that the line is JSON.
func (r *record) parse(id uint64, line []byte) bool {
	*r = record{id: id, line: line}
	for rest := line; len(rest) > 2 && rest[1] == '"'; { // at {" or ,"
		name, after, _ := bytes.Cut(rest[2:], []byte(`"`))
		f := fieldNamed(name)
		r.values[f], rest = cutValue(f, after)
	}
	_ = r.time.UnmarshalText(r.values[when]) // a record with no time is older than any
	r.derive()
	return len(r.values[action]) > 0
}

// cutValue takes text from the colon on, and returns what follows the value too.
func cutValue(f field, text []byte) (value, rest []byte) {
	if f == via {
		value, rest, _ = bytes.Cut(text, []byte(`"]`))
		return value, rest
	}
	if f == payload || !bytes.HasPrefix(text, []byte(`:"`)) {
		return text, nil
	}
	for i := 2; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return text[2:i], text[i+1:]
		}
	}
	return nil, nil
}

func (r *record) derive() {
	v := &r.values
	if v[kind], _, _ = bytes.Cut(v[action], []byte(".")); string(v[kind]) != auditlog.ExchangeKind {
		return
	}
	sum := sha256.Sum256(bytes.Join([][]byte{v[agent], v[principal], v[thread], v[target]}, []byte("\n")))
	r.conversation, v[conversation] = binary.BigEndian.Uint64(sum[:]), hex.AppendEncode(nil, sum[:8])
	v[side] = []byte(auditlog.RouteOf(string(v[caller]), string(v[target])).Side())
}
