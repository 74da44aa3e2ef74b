// Package mcpstdio frames MCP messages on a byte stream, for clients and
// servers alike. The reader takes either framing at any point and never holds
// more than its limit; the writer batches, and a peer that stops reading
// blocks nobody but the writer's own goroutine.
package mcpstdio

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"sync/atomic"
)

// Framing is how messages are told apart.
type Framing string

const (
	// Newline puts each message on a line, as MCP specifies.
	Newline Framing = "newline"
	// ContentLength puts headers before each message, as language servers do.
	ContentLength Framing = "content-length"
)

// MaxMessage is the size of the largest message that Parley reads.
const MaxMessage = 64 << 20

// Reader splits a stream into messages. It does not parse them, so a banner
// or a log line comes back like any other line.
type Reader struct {
	in     *bufio.Reader
	lines  *Lines
	limit  int64
	unread int64 // of an oversized message with a Content-Length
	headed atomic.Bool
}

// NewReader reads messages of at most limit bytes from r.
func NewReader(r io.Reader, limit int) *Reader {
	in := bufio.NewReaderSize(r, bufferSize)
	return &Reader{in: in, lines: NewLines(in, limit), limit: int64(limit)}
}

// Framing is ContentLength once a message has come that way. It may be called
// while another goroutine reads.
func (r *Reader) Framing() Framing {
	if r.headed.Load() {
		return ContentLength
	}
	return Newline
}

// Read returns the next message or stray line, which the caller owns. As soon
// as one passes the limit, Read returns its start with ErrTooLarge, and the
// stream stays usable.
func (r *Reader) Read() ([]byte, error) {
	if _, err := r.Skip(); err != nil {
		return nil, err
	}
	length := int64(-1)
	for {
		line, err := r.lines.Read()
		if err != nil {
			return line, err
		}
		if n, ok := contentLength(line); ok {
			length = n
		} else if len(line) == 0 && length >= 0 && r.startsJSON() {
			return r.body(length)
		} else if _, ok := header(line, "Content-Type:"); !ok && len(line) > 0 {
			return line, nil
		}
	}
}

// startsJSON tells a message from the logged headers of some HTTP exchange.
func (r *Reader) startsJSON() bool {
	next, err := r.in.Peek(1)
	return err == nil && (next[0] == '{' || next[0] == '[')
}

func (r *Reader) body(length int64) ([]byte, error) {
	r.headed.Store(true)
	size := length
	if length > r.limit {
		size = min(length, edgeSize)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r.in, body); err != nil {
		return nil, err
	}
	if r.unread = length - size; length > r.limit {
		return body, ErrTooLarge
	}
	return body, nil
}

// Skip discards the rest of a message for which Read gave ErrTooLarge, and
// returns its end. The next Read does so by itself.
func (r *Reader) Skip() (tail []byte, err error) {
	if r.unread == 0 {
		return r.lines.Skip()
	}
	tail = make([]byte, min(r.unread, edgeSize))
	if _, err = io.CopyN(io.Discard, r.in, r.unread-int64(len(tail))); err == nil {
		_, err = io.ReadFull(r.in, tail)
	}
	r.unread = 0
	return tail, err
}

func contentLength(line []byte) (int64, bool) {
	value, ok := header(line, "Content-Length:")
	if !ok {
		return 0, false
	}
	n, err := strconv.ParseInt(string(value), 10, 64)
	return n, err == nil && n >= 0
}

func header(line []byte, name string) (value []byte, ok bool) {
	if len(line) < len(name) || !bytes.EqualFold(line[:len(name)], []byte(name)) {
		return nil, false
	}
	return bytes.TrimSpace(line[len(name):]), true
}
