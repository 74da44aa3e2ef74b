package search

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"time"

	"github.com/go-json-experiment/json/jsontext"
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
	arguments
	result
	// The time is not a term.
	when
	fields
)

func (f field) isExact() bool  { return f <= side }
func (f field) hasWords() bool { return f <= outcome || service <= f && f <= result }

// members has the fields that a line holds, in the writer's order.
var members = [...]struct {
	name  string
	field field
}{
	{"time", when}, {"service", service}, {"action", action}, {"caller", caller}, {"principal", principal}, {"via", via},
	{"agent", agent}, {"thread", thread}, {"target", target}, {"call", call}, {"outcome", outcome}, {"detail", detail},
	{"arguments", arguments}, {"result", result},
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

// parser cuts lines into fields, and neither copies nor unescapes them.
type parser struct {
	source  bytes.Buffer
	decoder jsontext.Decoder
}

// records yields a message's records, each in the place of the last. It skips what is no record.
func (p *parser) records(msg *jetstream.RawStreamMsg) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		var r record
		id := firstID(msg.Sequence)
		for line := range bytes.Lines(msg.Data) {
			if Sequence(id) != msg.Sequence || p.parse(&r, id, bytes.TrimSpace(line)) && !yield(&r) {
				return
			}
			id++
		}
	}
}

// parse fills r, and reports whether line is a record.
func (p *parser) parse(r *record, id uint64, line []byte) bool {
	*r = record{id: id, line: line}
	p.source = *bytes.NewBuffer(line)
	p.decoder.Reset(&p.source, jsontext.AllowDuplicateNames(true))
	if open, err := p.decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return false
	}
	for p.decoder.PeekKind() == '"' {
		name, value := p.next(line), p.next(line)
		if name == nil || value == nil {
			return false
		}
		r.set(name[1:len(name)-1], value)
	}
	if _, err := p.decoder.ReadToken(); err != nil || int(p.decoder.InputOffset()) != len(line) {
		return false
	}
	r.derive()
	return len(r.values[action]) > 0 && r.time.UnmarshalText(r.values[when]) == nil
}

// next returns the next name or value as a part of line, or nil.
func (p *parser) next(line []byte) []byte {
	value, err := p.decoder.ReadValue()
	if err != nil {
		return nil
	}
	end := int(p.decoder.InputOffset())
	return line[end-len(value) : end]
}

func (r *record) set(name, value []byte) {
	if value[0] == '"' {
		value = value[1 : len(value)-1]
	}
	for i := range members {
		if m := &members[i]; m.name == string(name) {
			r.values[m.field] = value
			return
		}
	}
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
