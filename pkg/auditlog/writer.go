package auditlog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/secret"
)

const (
	maxGroupBytes = 256 << 10
	maxGroups     = 256
	maxName       = 512
	// A note waits this long for a Write to share its sync with.
	noteDelay  = 5 * time.Millisecond
	retryDelay = 250 * time.Millisecond
	drainFor   = 2 * time.Second
)

var errBacklog = fmt.Errorf("%w: too many audit records are waiting", bus.ErrUnavailable)

// Writer commits one service's records in groups: while a message is in
// flight, records queue, and the next message holds them all.
type Writer struct {
	service string
	bus     *bus.Conn
	mask    *secret.Mask
	log     hclog.Logger
	link    Link // of the last stored message; Run's alone

	mu    sync.Mutex
	queue []*group
	wake  chan struct{}
	timer *time.Timer
}

type group struct {
	lines []byte
	notes []byte // the lines that are tried again if the group fails
	done  chan struct{}
	err   error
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
// tried again until it is stored.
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
	line, err := w.encode(r)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if n := len(w.queue); n == 0 || len(w.queue[n-1].lines) > maxGroupBytes {
		if n >= maxGroups {
			return nil, errBacklog
		}
		w.queue = append(w.queue, &group{done: make(chan struct{})})
		if note && n == 0 {
			w.timer.Reset(noteDelay)
		}
	}
	g := w.queue[len(w.queue)-1]
	g.lines = append(g.lines, line...)
	if note {
		g.notes = append(g.notes, line...)
	}
	return g, nil
}

func (w *Writer) encode(r Record) (line []byte, err error) {
	r.Time, r.Service = time.Now().UTC(), w.service
	r.Detail = clip(w.mask.Text(r.Detail), maxValue)
	r.Target, r.Thread = clip(r.Target, maxName), clip(r.Thread, maxName)
	for _, v := range []*Value{&r.Arguments, &r.Result} {
		if *v = w.mask.JSON(*v); len(*v) > maxValue {
			if *v, err = json.Marshal(cut(*v), jsontext.AllowInvalidUTF8(true)); err != nil {
				return nil, err
			}
		}
	}
	line, err = json.Marshal(&r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return append(line, '\n'), err
}

// Run commits records until ctx ends, and then those that still wait.
func (w *Writer) Run(ctx context.Context) {
	defer w.timer.Stop()
	// A message in flight is never abandoned: its outcome would be unknown.
	for patient := context.WithoutCancel(ctx); ; {
		select {
		case <-w.wake:
			w.commit(patient)
		case <-ctx.Done():
			last, cancel := context.WithTimeout(patient, drainFor)
			defer cancel()
			w.commit(last)
			return
		}
	}
}

// commit stores the groups that wait. After a failure it refuses the rest.
func (w *Writer) commit(ctx context.Context) {
	w.mu.Lock()
	groups := w.queue
	w.queue = nil
	w.mu.Unlock()

	var err error
	var again []*group
	for _, g := range groups {
		if err == nil {
			err = w.publish(ctx, g.lines)
		}
		if g.err = err; err != nil && len(g.notes) > 0 {
			again = append(again, &group{lines: g.notes, notes: g.notes[:len(g.notes):len(g.notes)], done: make(chan struct{})})
		}
		close(g.done)
	}
	if len(again) > 0 {
		w.mu.Lock()
		w.queue = append(again, w.queue...)
		w.timer.Reset(retryDelay)
		w.mu.Unlock()
	}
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
