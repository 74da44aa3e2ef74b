package toolregistry

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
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
	byName          map[string]*flight
	calling, saving context.Context // nil unless the gate is running
}

// flight is one attempt. Stopping it ends calling, and leaves saving.
type flight struct {
	// name is the gate's id and one of the flight's own, joined by a dot.
	name            string
	calling, saving context.Context
	stop, end       func()
}

func newFlights(conn *bus.Conn) *flights {
	return &flights{gate: rand.Text(), bus: conn, byName: map[string]*flight{}}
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
	return drain, f.bus.Subscribe(saving, bus.GateSubject(f.gate, ">"), f.answer)
}

func (f *flights) begin() (*flight, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.calling == nil {
		return nil, status.Error(codes.Unavailable, "the gate is stopping")
	}
	calling, stop := context.WithCancel(f.calling)
	fl := &flight{name: f.gate + "." + rand.Text(), calling: calling, saving: f.saving, stop: stop}
	fl.end = func() {
		defer f.all.Done()
		stop()
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.byName, fl.name)
	}
	f.all.Add(1)
	f.byName[fl.name] = fl
	return fl, nil
}

func (f *flights) find(name string) *flight {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byName[name]
}

// answer echoes the name of a flight of this gate, and is blank otherwise.
func (f *flights) answer(msg *nats.Msg) {
	switch fl := f.find(string(msg.Data)); {
	case fl == nil:
		_ = msg.Respond(nil) // a stop wants no reply
	case msg.Subject == bus.GateSubject(fl.name, "stop"):
		fl.stop()
	default:
		_ = msg.Respond(msg.Data)
	}
}

// running asks the gate that started a call whether it still runs it. Silence
// counts as no only if NATS itself keeps answering, and so does absence, since
// gates come back from a restart of NATS one by one.
func (f *flights) running(ctx context.Context, call *registryv1.Record) (bool, error) {
	name := call.GetGate()
	if strings.HasPrefix(name, f.gate) {
		return f.find(name) != nil, nil
	}
	for range silentAsks {
		if running, answered := f.ask(ctx, name); answered || ctx.Err() != nil {
			return running, ctx.Err()
		}
		if err := f.bus.NATS.FlushTimeout(answerWithin / silentAsks); err != nil {
			return false, fmt.Errorf("%w: %w", bus.ErrUnavailable, err)
		}
	}
	return false, nil
}

func (f *flights) ask(ctx context.Context, name string) (running, answered bool) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin/silentAsks)
	defer cancel()
	reply, err := f.bus.NATS.RequestWithContext(ctx, bus.GateSubject(name, "running"), []byte(name))
	if errors.Is(err, nats.ErrNoResponders) && !f.bus.Settled(answerWithin) {
		<-ctx.Done()
	}
	return err == nil && len(reply.Data) > 0, err == nil
}

// stop tells the gate that started a call, if any did, to end it.
func (f *flights) stop(call *registryv1.Record) {
	if call.GetState() == started {
		_ = f.bus.NATS.Publish(bus.GateSubject(call.GetGate(), "stop"), []byte(call.GetGate())) // the call's time limit remains
	}
}
