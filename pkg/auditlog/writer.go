package auditlog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/secret"
)

const (
	maxGroupBytes = 256 << 10
	maxGroups     = 256
	// A note waits this long for a Write to share its sync with.
	noteDelay  = 5 * time.Millisecond
	retryDelay = 250 * time.Millisecond
	drainFor   = 2 * time.Second
)

var (
	errBacklog = fmt.Errorf("%w: too many audit records are waiting", bus.ErrUnavailable)
	errStopped = fmt.Errorf("%w: the service is stopping", bus.ErrUnavailable)
)

// Writer commits one service's records in groups: while a message is in
// flight, records queue, and the next message holds them all.
type Writer struct {
	service string
	bus     *bus.Conn
	mask    *secret.Mask
	log     hclog.Logger
	link    Link // of the last stored message; Run's alone
	buffers sync.Pool

	mu      sync.Mutex
	queue   queue
	stopped bool
	wake    chan struct{}
	timer   *time.Timer
}

type group struct {
	lines []byte
	notes [][2]int // where the lines lie that are tried again if the group fails
	done  chan struct{}
	err   error
}

type queue []*group

// with adds lines to the last group, or to a new one if that is full.
func (q queue) with(lines []byte, note bool, buffers *sync.Pool) queue {
	if len(q) == 0 || len(q[len(q)-1].lines)+len(lines) > maxGroupBytes {
		q = append(q, &group{done: make(chan struct{})})
		if used, ok := buffers.Get().(*[]byte); ok {
			q[len(q)-1].lines = (*used)[:0]
		}
	}
	g := q[len(q)-1]
	g.lines = append(g.lines, lines...)
	if note {
		g.notes = append(g.notes, [2]int{len(g.lines) - len(lines), len(g.lines)})
	}
	return q
}

// NewWriter returns a writer that commits while Run runs.
func NewWriter(service string, conn *bus.Conn, mask *secret.Mask, log hclog.Logger) *Writer {
	w := &Writer{service: service, bus: conn, mask: mask, log: log, link: Link{Writer: rand.Text()}, wake: make(chan struct{}, 1)}
	w.timer = time.AfterFunc(noteDelay, w.signal)
	return w
}

// Write returns once r is on disk. After an error, do not do what r describes.
func (w *Writer) Write(ctx context.Context, r Record) error {
	g, err := w.enqueue(r, false)
	if err == nil {
		w.signal()
		select {
		case <-g.done:
			err = g.err
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return fmt.Errorf("record %s in the audit trail: %w", r.Action, err)
	}
	return nil
}

// Note records what has already happened. It does not wait, and the record is
// tried again until it is stored; if an acknowledgement is lost, it is stored twice.
func (w *Writer) Note(r Record) {
	if _, err := w.enqueue(r, true); err != nil {
		w.log.Error("an audit record was dropped", "action", r.Action, "target", r.Target, "error", err)
	}
}

func (w *Writer) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *Writer) enqueue(r Record, note bool) (*group, error) {
	r.Time, r.Service = time.Now().UTC(), w.service
	line, err := encode(r, w.mask)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.stopped:
		return nil, errStopped
	case len(w.queue) >= maxGroups:
		return nil, errBacklog
	case note && len(w.queue) == 0:
		w.timer.Reset(noteDelay)
	}
	w.queue = w.queue.with(line, note, &w.buffers)
	return w.queue[len(w.queue)-1], nil
}

// Run commits records until ctx ends, and then those that still wait.
func (w *Writer) Run(ctx context.Context) {
	defer w.timer.Stop()
	// A message in flight is never abandoned: its outcome would be unknown.
	patient := context.WithoutCancel(ctx)
	for ctx.Err() == nil {
		select {
		case <-w.wake:
			if failed, err := w.commit(patient, w.take(false)); err != nil {
				w.retry(failed)
			}
		case <-ctx.Done():
		}
	}
	last, cancel := context.WithTimeout(patient, drainFor)
	defer cancel()
	if failed, err := w.commit(last, w.take(true)); len(failed) > 0 {
		w.log.Error("the last audit records could not be stored", "error", err)
	}
}

func (w *Writer) take(stop bool) queue {
	w.mu.Lock()
	defer w.mu.Unlock()
	taken := w.queue
	w.queue, w.stopped = nil, stop
	return taken
}

// commit stores groups. After a failure it refuses the rest, and returns their notes.
func (w *Writer) commit(ctx context.Context, groups queue) (failed queue, err error) {
	for _, g := range groups {
		if err == nil {
			err = w.publish(ctx, g.lines)
		}
		if g.err = err; err != nil {
			for _, at := range g.notes {
				failed = failed.with(g.lines[at[0]:at[1]], true, &w.buffers)
			}
		}
		w.buffers.Put(&g.lines)
		close(g.done)
	}
	return failed, err
}

func (w *Writer) retry(failed queue) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = append(failed, w.queue...)
	w.timer.Reset(retryDelay)
}

func (w *Writer) publish(ctx context.Context, lines []byte) error {
	subject := bus.AuditSubject(w.service)
	link := w.link.next(subject, lines)
	// The retries wait for a stream that the audit service is about to create.
	_, err := w.bus.Publish(ctx, &nats.Msg{Subject: subject, Header: link.header(), Data: lines},
		jetstream.WithRetryAttempts(100), jetstream.WithRetryWait(20*time.Millisecond))
	if err != nil && !errors.Is(err, jetstream.ErrNoStreamResponse) {
		// The message may be stored after all, so its chain cannot go on.
		w.link = Link{Writer: rand.Text()}
	} else if err == nil {
		w.link = link
	}
	return err
}
