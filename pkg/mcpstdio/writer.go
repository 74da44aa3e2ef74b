package mcpstdio

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
)

const queueSize = 1024

// ErrStopped reports that a Writer takes no more messages.
var ErrStopped = errors.New("the stream is closed")

// Writer queues messages from any goroutine and writes those that wait in one
// system call. Nothing is written unless Run is running.
type Writer struct {
	queue   chan *Outgoing
	closing chan struct{}
	close   func()
	stopped chan struct{}
	headed  atomic.Bool

	// Only Run uses these until stopped is closed.
	sink counter
	out  *bufio.Writer
	last Framing
}

// Outgoing is a message that was given to a Writer.
type Outgoing struct {
	writer  *Writer
	body    []byte
	framing Framing
	claimed atomic.Bool // by the writer or by Withdraw
	offset  int64       // of its first byte in the stream
}

// NewWriter writes to w, with Newline framing until told otherwise.
func NewWriter(w io.Writer) *Writer {
	writer := &Writer{
		queue:   make(chan *Outgoing, queueSize),
		closing: make(chan struct{}),
		stopped: make(chan struct{}),
		sink:    counter{to: w},
	}
	writer.out = bufio.NewWriterSize(&writer.sink, bufferSize)
	writer.close = sync.OnceFunc(func() { close(writer.closing) })
	return writer
}

// SetFraming sets the framing of the messages that are sent from now on.
func (w *Writer) SetFraming(f Framing) { w.headed.Store(f == ContentLength) }

// Send queues a JSON text, waiting only if the queue is full. The text may be
// pretty-printed, and must not change afterwards. After an error, nothing of
// it is written.
func (w *Writer) Send(ctx context.Context, body []byte) (*Outgoing, error) {
	o := w.outgoing(body)
	if w.offer(o) {
		return o, nil
	}
	if isClosed(w.stopped) {
		return nil, ErrStopped
	}
	select {
	case w.queue <- o:
		return o, nil
	case <-w.stopped:
		return nil, ErrStopped
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// TrySend is Send for a goroutine that must not wait, such as the one that reads.
func (w *Writer) TrySend(body []byte) bool { return w.offer(w.outgoing(body)) }

func (w *Writer) outgoing(body []byte) *Outgoing {
	if w.headed.Load() {
		return &Outgoing{writer: w, body: body, framing: ContentLength}
	}
	// In JSON a raw line break can only be white space.
	for _, c := range []byte("\n\r") {
		if bytes.IndexByte(body, c) >= 0 {
			body = bytes.ReplaceAll(body, []byte{c}, []byte(" "))
		}
	}
	return &Outgoing{writer: w, body: body, framing: Newline}
}

func (w *Writer) offer(o *Outgoing) bool {
	if isClosed(w.stopped) {
		return false
	}
	select {
	case w.queue <- o:
		return true
	default:
		return false
	}
}

// Withdraw takes the message back if it can. True means that the peer has
// seen nothing of it and never will. Call it at most once.
func (o *Outgoing) Withdraw() bool {
	if o.claimed.CompareAndSwap(false, true) {
		o.body = nil
		return true
	}
	return isClosed(o.writer.stopped) && o.offset >= o.writer.sink.written
}

// Close makes Run return once the queue is empty. To interrupt a write that
// the peer does not take, close the stream too.
func (w *Writer) Close() { w.close() }

// Run writes until Close or the first error.
func (w *Writer) Run() error {
	defer close(w.stopped)
	for {
		select {
		case o := <-w.queue:
			w.write(o)
			// Senders that are ready to run get to join this batch.
			runtime.Gosched()
			if err := w.drain(); err != nil {
				return err
			}
		case <-w.closing:
			return w.drain()
		}
	}
}

func (w *Writer) drain() error {
	for len(w.queue) > 0 {
		w.write(<-w.queue)
	}
	return w.out.Flush()
}

// write leaves errors to Flush: a bufio.Writer keeps its first.
func (w *Writer) write(o *Outgoing) {
	if !o.claimed.CompareAndSwap(false, true) {
		return
	}
	o.offset = w.sink.written + int64(w.out.Buffered())
	w.separate(o.framing)
	if o.framing == ContentLength {
		fmt.Fprintf(w.out, "Content-Length: %d\r\n\r\n", len(o.body))
	}
	_, _ = w.out.Write(o.body)
	if o.framing == Newline {
		_ = w.out.WriteByte('\n')
	}
	o.body = nil
}

// separate ends what a peer that knows only the new framing has made of the
// old one: an unfinished line, or an unfinished header.
func (w *Writer) separate(next Framing) {
	switch {
	case w.last == ContentLength && next == Newline:
		_ = w.out.WriteByte('\n')
	case w.last == Newline && next == ContentLength:
		_, _ = w.out.WriteString("Content-Type: application/json\r\n")
	}
	w.last = next
}

type counter struct {
	to      io.Writer
	written int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.to.Write(p)
	c.written += int64(n)
	return n, err
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
