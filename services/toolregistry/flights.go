package toolregistry

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

const (
	// A gate that takes longer to say that it runs a call is taken for dead.
	answerWithin = 3 * time.Second
	silentAsks   = 3
	// On shutdown, calls get drainFor to finish, and their outcomes saveFor more.
	drainFor = 5 * time.Second
	saveFor  = 2 * time.Second
)

// flights is the recorded calls that this gate is making, which other gates
// can ask about and stop.
type flights struct {
	gate string
	bus  *bus.Conn
	all  sync.WaitGroup

	mu              sync.Mutex
	byID            map[string][]*flight
	calling, saving context.Context // nil unless the gate is running
}

// flight is one attempt. Stopping it ends calling, and leaves saving.
type flight struct {
	calling, saving context.Context
	stop, end       func()
}

func newFlights(conn *bus.Conn) *flights {
	return &flights{gate: rand.Text(), bus: conn, byID: map[string][]*flight{}}
}

// start admits flights until the returned function is called, which drains them.
func (f *flights) start(ctx context.Context) (drain func(), err error) {
	saving, stopSaving := context.WithCancel(context.WithoutCancel(ctx))
	calling, stopCalling := context.WithCancel(saving)
	f.mu.Lock()
	f.calling, f.saving = calling, saving
	f.mu.Unlock()
	drain = func() {
		defer stopSaving()
		f.mu.Lock()
		f.calling = nil
		f.mu.Unlock()
		defer time.AfterFunc(drainFor, stopCalling).Stop()
		defer time.AfterFunc(drainFor+saveFor, stopSaving).Stop()
		f.all.Wait()
	}
	return drain, f.bus.Subscribe(saving, bus.GateSubject(f.gate, "*"), f.answer)
}

func (f *flights) begin(id string) (*flight, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.calling == nil {
		return nil, status.Error(codes.Unavailable, "the gate is stopping")
	}
	calling, stop := context.WithCancel(f.calling)
	fl := &flight{calling: calling, saving: f.saving, stop: stop}
	fl.end = func() {
		defer f.all.Done()
		stop()
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.byID[id] = slices.DeleteFunc(f.byID[id], func(other *flight) bool { return other == fl }); len(f.byID[id]) == 0 {
			delete(f.byID, id)
		}
	}
	f.all.Add(1)
	f.byID[id] = append(f.byID[id], fl)
	return fl, nil
}

// answer echoes the id of a call that this gate runs, and is blank otherwise.
func (f *flights) answer(msg *nats.Msg) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var reply []byte
	for _, fl := range f.byID[string(msg.Data)] {
		if reply = msg.Data; msg.Subject == bus.GateSubject(f.gate, "stop") {
			fl.stop()
		}
	}
	_ = msg.Respond(reply) // a stop wants no reply
}

// running asks the gate that started a call whether it still runs it. Silence
// counts as no only if NATS itself keeps answering.
func (f *flights) running(ctx context.Context, call *registryv1.Record) (bool, error) {
	if call.GetGate() == f.gate {
		f.mu.Lock()
		defer f.mu.Unlock()
		return len(f.byID[call.GetId()]) > 0, nil
	}
	for range silentAsks {
		if running, err := f.ask(ctx, call); !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return running, err
		}
		if err := f.bus.NATS.FlushTimeout(answerWithin / silentAsks); err != nil {
			return false, fmt.Errorf("%w: %w", bus.ErrUnavailable, err)
		}
	}
	return false, nil
}

func (f *flights) ask(ctx context.Context, call *registryv1.Record) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin/silentAsks)
	defer cancel()
	switch reply, err := f.bus.NATS.RequestWithContext(ctx, bus.GateSubject(call.GetGate(), "running"), []byte(call.GetId())); {
	case err == nil:
		return len(reply.Data) > 0, nil
	case errors.Is(err, nats.ErrNoResponders):
		return false, nil
	default:
		return false, fmt.Errorf("%w: ask a gate about its call: %w", bus.ErrUnavailable, err)
	}
}

// stop tells the gate that started a call, if any did, to end it.
func (f *flights) stop(call *registryv1.Record) {
	if call.GetState() == started {
		_ = f.bus.NATS.Publish(bus.GateSubject(call.GetGate(), "stop"), []byte(call.GetId())) // the call's time limit remains
	}
}
