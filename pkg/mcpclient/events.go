package mcpclient

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/parley-agents/parley/pkg/mcpstdio"
)

const minRetry = 10 * time.Millisecond

// events reads server-sent events into a session, over one connection or, when
// the stream is resumed, several.
type events struct {
	s        *Session
	from     source
	endpoint func(string) error // takes the event with which HTTP+SSE begins
	lastID   string
	retry    time.Duration
}

type event struct {
	name, id string
	data     []byte
	dropped  bool
}

// read returns why the stream ended.
func (ev *events) read(body io.Reader) error {
	lines := mcpstdio.NewLines(bufio.NewReader(body), mcpstdio.MaxMessage+len("data: "))
	var next event
	var linger *time.Timer
	for {
		line, err := lines.Read()
		switch {
		case errors.Is(err, mcpstdio.ErrTooLarge) || len(next.data) > mcpstdio.MaxMessage:
			if ev.from.stream != nil {
				return ErrTooLarge
			}
			ev.field(&next, line)
			ev.s.oversized(&ev.from, next.data, lines.Skip)
			next.data, next.dropped = nil, true
		case err != nil:
			return err
		case len(line) > 0:
			ev.field(&next, line)
		default:
			if err := ev.dispatch(next); err != nil {
				return err
			}
			next = event{}
			if x := ev.from.stream; x != nil && linger == nil && ev.s.flights.find(x.id) == nil {
				linger = time.AfterFunc(lingerTime, x.abort)
				defer linger.Stop()
			}
		}
	}
}

func (ev *events) field(e *event, line []byte) {
	name, value, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\uFEFF")), []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(name) {
	case "event":
		e.name = string(value)
	case "id":
		e.id = string(value)
	case "retry":
		if ms, err := strconv.ParseUint(string(value), 10, 32); err == nil {
			ev.retry = min(max(time.Duration(ms)*time.Millisecond, minRetry), maxBackoff)
		}
	case "data":
		if e.data != nil {
			e.data = append(append(e.data, '\n'), value...)
		} else if !e.dropped {
			e.data = value
		}
	}
}

func (ev *events) dispatch(e event) error {
	if e.id != "" {
		ev.lastID = e.id
	}
	switch {
	case len(e.data) == 0:
	case e.name == "endpoint" && ev.endpoint != nil:
		return ev.endpoint(string(bytes.TrimSpace(e.data)))
	case e.name == "" || e.name == "message":
		ev.s.receive(&ev.from, e.data)
	}
	return nil
}

// negotiateSSE opens the stream of the HTTP+SSE transport, which names the
// address for messages and whose end is the session's.
func (h *httpTransport) negotiateSSE(ctx context.Context) (*terms, error) {
	ready := make(chan error, 1)
	ev := &events{s: h.s, endpoint: func(address string) error {
		endpoint, err := h.address.Parse(address)
		if err != nil || !SameOrigin(endpoint, h.address) {
			return errors.New("the server names another origin for its messages, to which nothing is sent; check its public address")
		}
		if endpoint.User = h.address.User; h.endpoint.Swap(endpoint) == nil {
			ready <- nil
		}
		return nil
	}}
	h.s.spawn(func() {
		err := h.stream(h.s.ctx, &terms{}, ev, func() {})
		if h.endpoint.Load() == nil {
			ready <- err
			return
		}
		h.s.fail(mayHaveRun(fmt.Errorf("%w: its stream of events ended: %w", ErrClosed, err)))
	})
	select {
	case err := <-ready:
		if err != nil {
			return nil, err
		}
	case <-ctx.Done():
		return nil, fmt.Errorf("the server named no address for messages: %w", context.Cause(ctx))
	}
	t, err := h.s.initialize(ctx)
	if err != nil {
		return nil, fmt.Errorf("the handshake failed: %s", err.Error()) // no other transport is tried now
	}
	t.info.Type = TypeSSE
	return t, nil
}
