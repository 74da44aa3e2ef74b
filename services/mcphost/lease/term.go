package lease

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
)

var errExpelled = errors.New("the other replicas took it for dead")

// Term is an unbroken stretch of one replica's life, under one id. Its leases
// end with it.
type Term struct {
	id, address string
	ctx         context.Context
	until       atomic.Pointer[time.Time]
}

// over goes by the clock, since a process that was frozen may run before its timers do.
func (t *Term) over() bool { return t.ctx.Err() != nil || time.Now().After(*t.until.Load()) }

// serveTerm beats until ctx ends or no beat is confirmed in time.
func (r *Registry) serveTerm(parent context.Context, address, lock string) {
	ctx, end := context.WithCancel(parent)
	defer end()
	lasts := termLasts
	if r.deps.Bus.Clustered() {
		lasts = clusteredTermLasts
	}
	t := &Term{id: rand.Text(), address: address, ctx: ctx}
	t.until.Store(new(time.Now().Add(lasts)))
	fence := time.AfterFunc(lasts, end)
	defer fence.Stop()
	joined, leaving := false, r.staying.Done()
	for !t.over() {
		until, next := time.Now().Add(lasts), lookEvery
		err := r.beat(t, &mcphostv1.Host{Address: address, Lock: lock, Lasts: durationpb.New(lasts), Leaving: r.staying.Err() != nil}, joined)
		if errors.Is(err, errExpelled) || t.over() {
			break
		}
		if err == nil {
			t.until.Store(&until)
			fence.Reset(time.Until(until))
			r.enter(t)
			joined, next = true, beatEvery
		}
		select {
		case <-ctx.Done():
		case <-leaving:
			leaving = nil
		case <-time.After(next):
		}
	}
	if joined && parent.Err() == nil {
		r.deps.Log.Warn("NATS has not confirmed this replica's leases in time, so its MCP servers are ended", "after", lasts)
	}
}

func (r *Registry) beat(t *Term, self *mcphostv1.Host, joined bool) error {
	// A request that was lost on a broken connection leaves time for another.
	ctx, cancel := context.WithTimeout(t.ctx, self.GetLasts().AsDuration()/2)
	defer cancel()
	_, err := r.hosts.Update(ctx, t.id, func(last *mcphostv1.Host) (*mcphostv1.Host, error) {
		if last == nil && joined {
			return nil, errExpelled
		}
		return self, nil
	})
	return err
}

func (r *Registry) enter(t *Term) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.term != t {
		r.term = t
		r.wake()
	}
}
