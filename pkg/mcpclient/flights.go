package mcpclient

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/delivery"
	"github.com/parley-agents/parley/pkg/mcpstdio"
)

// maxEvents bounds the progress, and the questions, that wait for a caller.
const maxEvents = 256

// exchange is one request in flight.
type exchange struct {
	request
	id    int64
	terms *terms
	wake  chan struct{}
	// doubted is set once something that may be its reply has come.
	doubted atomic.Bool

	// The transport's own.
	outgoing  *mcpstdio.Outgoing
	abort     context.CancelFunc
	delivery  delivery.Delivery
	sessionID string // from the response to initialize

	// Guarded by flights.mu.
	updates []Progress
	asks    []ask
	done    bool
	reply   reply
	err     error
}

// reply is a request's result.
type reply struct {
	result     jsontext.Value
	isError    bool
	needsInput bool
}

// flights is the table of requests in flight.
type flights struct {
	mu     sync.Mutex
	lastID int64
	open   map[int64]*exchange
	strays map[int64]stray
	// crowdedUntil stands for the strays that did not fit.
	crowdedUntil time.Time
	closed       error
}

func (f *flights) add(x *exchange) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open == nil {
		f.open, f.strays = map[int64]*exchange{}, map[int64]stray{}
	}
	if f.closed == nil {
		f.lastID++
		x.id, f.open[f.lastID] = f.lastID, x
	}
	return f.closed
}

func (f *flights) find(id int64) *exchange {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.open[id]
}

// finish records the server's reply, if the request still waits for one.
func (f *flights) finish(id int64, r reply, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if x := f.open[id]; x != nil {
		f.end(x, r, err)
	} else {
		delete(f.strays, id)
	}
}

// drop ends a request that the server may still be working on, and reports
// whether it was in flight.
func (f *flights) drop(x *exchange, err error) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if x.done {
		return false
	}
	f.end(x, reply{}, err)
	if x.mayAsk() {
		f.addStray(x)
	}
	return true
}

func (f *flights) end(x *exchange, r reply, err error) {
	delete(f.open, x.id)
	x.done, x.reply, x.err = true, r, err
	x.signal()
}

// shut fails every request, now and later.
func (f *flights) shut(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = err
	for _, x := range f.open {
		f.end(x, reply{}, err)
	}
}

// all lists the requests in flight.
func (f *flights) all() (open []*exchange) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, x := range f.open {
		open = append(open, x)
	}
	return open
}

// report queues progress for a caller. A slow caller misses the oldest.
func (f *flights) report(id int64, p Progress) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if x := f.open[id]; x != nil && (x.wantsProgress || p.Log != "") {
		x.updates = append(x.updates[max(0, len(x.updates)+1-maxEvents):], p)
		x.signal()
	}
}

// pose queues a question for a caller, and reports whether it could.
func (f *flights) pose(x *exchange, a ask) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if x.done || len(x.asks) == maxEvents {
		return false
	}
	x.asks = append(x.asks, a)
	x.signal()
	return true
}

// take empties a request's progress, and takes its next question unless it
// has ended. Once done is true, x.reply and x.err may be read.
func (f *flights) take(x *exchange) (updates []Progress, next *ask, done bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	updates, x.updates = x.updates, nil
	if !x.done && len(x.asks) > 0 {
		next, x.asks = &x.asks[0], x.asks[1:]
	}
	return updates, next, x.done
}

func (x *exchange) signal() {
	select {
	case x.wake <- struct{}{}:
	default:
	}
}
