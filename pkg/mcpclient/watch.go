package mcpclient

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley-agents/parley/pkg/pause"
)

const (
	// watchWait is how long negotiation waits for the stream of notifications.
	watchWait  = 250 * time.Millisecond
	minBackoff = 500 * time.Millisecond
	maxBackoff = 30 * time.Second
)

// errNoStream reports that the server offers no stream of notifications.
var errNoStream = errors.New("the server has no stream of notifications")

// watch keeps a stream of notifications open, where the terms need one, until
// ctx ends. If the stream opens late or again, a change may have been missed,
// so one is reported.
func (s *Session) watch(ctx context.Context, t *terms) {
	listen := s.listener(t)
	if listen == nil {
		return
	}
	var late atomic.Bool
	defer late.Store(true)
	tried := make(chan struct{})
	proceed := sync.OnceFunc(func() { close(tried) })
	opened := func() {
		if late.Load() {
			s.changed(t.announced...)
		}
		proceed()
	}
	s.spawn(func() {
		for delay := minBackoff; ; delay = min(2*delay, maxBackoff) {
			began := time.Now()
			err := listen(ctx, opened)
			proceed()
			if time.Since(began) > maxBackoff {
				delay = minBackoff
			}
			if errors.Is(err, errNoStream) || pause.For(ctx, delay) != nil {
				return
			}
		}
	})
	select {
	case <-tried:
	case <-time.After(watchWait):
	}
}

// listener returns the function that holds the stream open once, or nil.
func (s *Session) listener(t *terms) func(ctx context.Context, opened func()) error {
	if h, ok := s.transport.(*httpTransport); ok && !t.stateless() && t.info.Type == TypeHTTP {
		return h.standalone(t)
	}
	if !t.stateless() || len(t.announced) == 0 || s.opts.Changed == nil {
		return nil
	}
	filter := map[string]bool{}
	for _, list := range t.announced {
		filter[string(list)+"ListChanged"] = true
	}
	params := encode(object{"notifications": encode(filter)})
	return func(ctx context.Context, opened func()) error {
		_, _, err := s.attempt(ctx, t, &request{method: methodListen, extra: params, opened: opened}, nil)
		if hasCode(err, codeMethodNotFound) {
			return errNoStream
		}
		return err
	}
}
