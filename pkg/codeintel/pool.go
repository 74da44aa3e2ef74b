package codeintel

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

var errClosed = errors.New("Parley is stopping")

// pool bounds the number of servers, and lends each to one call at a time.
type pool struct {
	limit int
	idle  time.Duration
	life  context.Context
	end   context.CancelCauseFunc

	mu    sync.Mutex
	slots map[string]*slot
	// busy counts the calls, and the servers that are being stopped.
	busy sync.WaitGroup
}

type slot struct {
	// turn is held by the call that may use the supervisor.
	turn chan struct{}
	supervisor

	// The pool's lock guards these.
	users int
	used  time.Time
	sleep *time.Timer
}

func newPool(limit int, idle time.Duration) *pool {
	p := &pool{limit: limit, idle: idle, slots: map[string]*slot{}}
	p.life, p.end = context.WithCancelCause(context.Background())
	return p
}

func (p *pool) with(ctx context.Context, key string, use func(context.Context, *supervisor) error) error {
	s, err := p.enter(key)
	if err != nil {
		return err
	}
	defer p.leave(s)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.life, func() { cancel(errClosed) })()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return use(ctx, &s.supervisor)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *pool) enter(key string) (*slot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return nil, errClosed
	}
	s := p.slots[key]
	if s == nil {
		if len(p.slots) >= p.limit && !p.retireOldest() {
			return nil, fmt.Errorf("all %d language servers that may run at once are busy; try again shortly", p.limit)
		}
		s = &slot{turn: make(chan struct{}, 1)}
		s.sleep = time.AfterFunc(p.idle, func() { p.retireIdle(key, s) })
		p.slots[key] = s
	}
	s.users++
	p.busy.Add(1)
	return s, nil
}

func (p *pool) leave(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.users--
	s.used = time.Now()
	s.sleep.Reset(p.idle)
	p.busy.Done()
}

func (p *pool) retireIdle(key string, s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() == nil && p.slots[key] == s && s.users == 0 {
		p.retire(key)
	}
}

func (p *pool) retireOldest() bool {
	oldest := ""
	for key, s := range p.slots {
		if s.users == 0 && (oldest == "" || s.used.Before(p.slots[oldest].used)) {
			oldest = key
		}
	}
	if oldest != "" {
		p.retire(oldest)
	}
	return oldest != ""
}

// retire needs the lock, and a slot with no users.
func (p *pool) retire(key string) {
	s := p.slots[key]
	delete(p.slots, key)
	s.sleep.Stop()
	p.busy.Go(s.stop)
}

func (p *pool) close() {
	p.mu.Lock()
	p.end(errClosed)
	p.mu.Unlock()
	p.busy.Wait()
	p.mu.Lock()
	for key := range p.slots {
		p.retire(key)
	}
	p.mu.Unlock()
	p.busy.Wait()
}
