package model

import (
	"bytes"
	"hash/crc32"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
)

// body is a request being written: tools, system prompt, messages, settings.
// What was encoded before, the prompt and the providers' own replies, is copied
// in and not parsed again.
type body struct {
	bytes.Buffer
	err    error
	origin string
	// sum is the checksum of the first summed bytes.
	sum    uint32
	summed int
	// thread tells this conversation from others, and stays as it grows.
	thread uint32
}

// begin writes what is encoded already, and makes room for the messages that are not.
func (b *body) begin(encoded []byte, rest []*modelv1.Message) {
	size := len(encoded) + 512
	for _, m := range rest {
		size += 160 + len(m.GetText())*9/8 + len(m.GetRaw())
		for _, c := range m.GetCalls() {
			size += 128 + len(c.GetArguments())*5/4
		}
	}
	size += size / 4 // with less to spare, the encoder doubles the buffer
	b.Buffer = *bytes.NewBuffer(append(make([]byte, 0, size), encoded...))
}

// separate writes a comma unless a list or an object has just been opened.
func (b *body) separate() {
	if last := b.Bytes()[b.Len()-1]; last != '[' && last != '{' {
		b.WriteByte(',')
	}
}

func (b *body) encode(value any) {
	if err := json.MarshalWrite(&b.Buffer, value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil {
		b.err = err
	}
}

// add appends to the open list.
func (b *body) add(value any) {
	b.separate()
	b.encode(value)
}

// splice appends the elements of an encoded list to the open one.
func (b *body) splice(list []byte) {
	b.separate()
	b.Write(list[1 : len(list)-1])
}

func (b *body) member(name string, value any) {
	b.name(name)
	b.encode(value)
}

func (b *body) openList(name string) {
	b.name(name)
	b.WriteByte('[')
}

func (b *body) name(name string) {
	b.separate()
	b.WriteString(`"` + name + `":`)
}

// finish closes the list of messages, and adds the members of settings.
func (b *body) finish(settings any) error {
	b.WriteByte(']')
	brace := b.Len()
	b.encode(settings)
	if b.err == nil {
		b.Bytes()[brace] = ','
	}
	return b.err
}

func (b *body) checksum() uint32 {
	b.sum, b.summed = crc32.Update(b.sum, crc32.IEEETable, b.Bytes()[b.summed:]), b.Len()
	return b.sum
}

// seal is the origin of reasoning that is valid only after exactly what has been
// written so far. Such reasoning is left out, where it would be refused, once
// the prompt or the tools have changed or the history has been compacted.
func (b *body) seal() string {
	return b.origin + " " + strconv.FormatUint(uint64(b.checksum()), 16)
}

// decode is as lenient as the servers are careless. Strings come out as valid UTF-8.
func decode(data []byte, into any) error {
	return json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

func present(v jsontext.Value) bool { return len(v) > 0 && v.Kind() != 'n' }
