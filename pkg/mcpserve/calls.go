package mcpserve

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	maxRunning = 64
	// With this many accepted, nothing more is read until one ends.
	maxAccepted = 1024
)

var errCancelled = errors.New("the client cancelled it")

// calls is the calls of tools that have not been answered.
type calls struct {
	accepted, running chan struct{}
	all               sync.WaitGroup

	mu     sync.Mutex
	byID   map[string]context.CancelCauseFunc
	closed bool
}

func newCalls() *calls {
	return &calls{accepted: make(chan struct{}, maxAccepted), running: make(chan struct{}, maxRunning), byID: map[string]context.CancelCauseFunc{}}
}

func (c *calls) start(ctx context.Context, r *request, respond func(context.Context, *request) []byte, reply func([]byte)) {
	c.accepted <- struct{}{}
	ctx, cancel := context.WithCancelCause(ctx)
	if !c.add(r.ID, cancel) {
		<-c.accepted
		cancel(nil)
		reply(r.fail(failuref(jsonrpc.CodeInvalidRequest, "a call with this id is still running")))
		return
	}
	go func() {
		defer c.all.Done()
		response := c.run(ctx, r, respond)
		c.remove(r.ID)
		if errors.Is(context.Cause(ctx), errCancelled) {
			response = nil
		}
		reply(response)
		cancel(nil)
		<-c.accepted
	}()
	// The call starts on this thread, which is awake. Reading can wait for another.
	runtime.Gosched()
}

func (c *calls) run(ctx context.Context, r *request, respond func(context.Context, *request) []byte) []byte {
	select {
	case c.running <- struct{}{}:
		defer func() { <-c.running }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return r.fail(failuref(jsonrpc.CodeInternalError, "the call did not run: %v", context.Cause(ctx)))
	}
	return respond(ctx, r)
}

func (c *calls) add(id jsontext.Value, cancel context.CancelCauseFunc) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.byID[string(id)] != nil {
		return false
	}
	c.byID[string(id)] = cancel
	c.all.Add(1)
	return true
}

func (c *calls) remove(id jsontext.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byID, string(id))
}

func (c *calls) cancel(id jsontext.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.byID[string(id)]; cancel != nil {
		cancel(errCancelled)
	}
}

// wait takes no more calls, and returns when all have ended.
func (c *calls) wait() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.all.Wait()
}
