package agentruntime

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

const (
	// An input's unacknowledged delivery is its worker's lease on the thread.
	leaseFor   = 3 * time.Second
	renewEvery = time.Second
	// An input that cannot be dealt with now comes again after retryIn.
	retryIn = time.Second
	// A replica holds this many inputs of one thread, and of threads that wait for a slot.
	maxHeldInputs  = 32
	maxWaitingWork = 4096
)

// dispatcher turns deliveries into workers: one for each thread at a time, and
// no more at once than the configuration allows.
type dispatcher struct {
	means   *means
	cache   *threadCache
	workers sync.WaitGroup

	mu      sync.Mutex
	claims  map[journal.Key]*claim
	shares  map[string]int // claims, by principal
	waiting []*claim
	running int
	stopped bool
}

// claim is the deliveries that this replica holds for one thread.
type claim struct {
	key       journal.Key
	principal string
	inputs    []delivery
	interrupt interrupter
}

type delivery struct {
	msg jetstream.Msg
	seq uint64
}

func newDispatcher(m *means) *dispatcher {
	return &dispatcher{means: m, cache: newThreadCache(), claims: map[journal.Key]*claim{}, shares: map[string]int{}}
}

func (d *dispatcher) run(ctx context.Context) error {
	conn := d.means.store.Bus
	if err := bus.Listen(ctx, conn, bus.ThreadInterrupted, d.interrupt); err != nil {
		return err
	}
	d.means.telemetry.Gauge("parley_turns_running", "Turns that this replica works on.", d.reading(func() int { return d.running }))
	d.means.telemetry.Gauge("parley_turns_queued", "Turns that wait for one of its turns.concurrent slots.", d.reading(func() int { return len(d.waiting) }))
	var consumers sync.WaitGroup
	for p := range bus.ThreadPartitions {
		cfg := jetstream.ConsumerConfig{Durable: "workers", FilterSubject: journal.InboxFilter(p), AckWait: leaseFor}
		consumers.Go(func() { conn.Work(ctx, bus.ThreadStream(p), cfg, func(msg jetstream.Msg) { d.accept(ctx, msg) }) })
	}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(renewEvery):
			d.eachHeld(jetstream.Msg.InProgress)
		}
	}
	consumers.Wait()
	d.mu.Lock()
	d.stopped = true
	d.mu.Unlock()
	d.workers.Wait()
	d.eachHeld(jetstream.Msg.Nak) // so that another replica need not wait out the leases
	return nil
}

func (d *dispatcher) reading(count func() int) func() float64 {
	return func() float64 {
		d.mu.Lock()
		defer d.mu.Unlock()
		return float64(count())
	}
}

func (d *dispatcher) eachHeld(tell func(jetstream.Msg) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.claims {
		for _, input := range c.inputs {
			_ = tell(input.msg) // if it is lost, the lease runs out and the fence holds
		}
	}
}

func (d *dispatcher) accept(ctx context.Context, msg jetstream.Msg) {
	meta, err := msg.Metadata()
	if err != nil {
		_ = msg.Term()
		return
	}
	key, input := journal.KeyAt(msg.Subject()), delivery{msg: msg, seq: meta.Sequence.Stream}
	parsed := &threadv1.Input{}
	_ = proto.Unmarshal(msg.Data(), parsed) // one that is stored as a blob is a request, and reads as empty
	d.relay(key, input.seq, parsed)

	d.mu.Lock()
	defer d.mu.Unlock()
	c := d.claims[key]
	switch {
	case c == nil && len(d.waiting) < maxWaitingWork && d.hasShare(parsed.GetRequest().GetCaller()):
		c = &claim{key: key, inputs: []delivery{input}, interrupt: interrupter{woken: make(chan struct{}, 1)}}
		c.principal = parsed.GetRequest().GetCaller().GetPrincipal()
		d.shares[c.principal]++
		d.claims[key], d.waiting = c, append(d.waiting, c)
		d.start(ctx)
	case c != nil && slices.ContainsFunc(c.inputs, func(held delivery) bool { return held.seq == input.seq }):
	case c != nil && len(c.inputs) < maxHeldInputs:
		c.inputs = append(c.inputs, input)
	default:
		_ = msg.NakWithDelay(retryIn)
	}
}

// relay tells the thread's worker, wherever it is, of a cancel or a wake. The input
// comes again until that worker has seen it, so a lost event is made up for.
func (d *dispatcher) relay(key journal.Key, seq uint64, input *threadv1.Input) {
	if input.GetCancel() != nil || input.GetWake() != nil {
		d.means.store.Bus.Announce(bus.ThreadInterrupted, &threadv1.Interrupt{ThreadKey: string(key), Sequence: seq, Cancel: input.GetCancel()})
	}
}

// hasShare keeps an outside caller that hangs up on its calls from taking every
// slot. Twice its limit leaves room for the turns that are just ending.
func (d *dispatcher) hasShare(who *callerv1.Caller) bool {
	limit := d.means.config.Current().Deployment.ExternalAccess.RateLimit.Concurrent
	return !caller.IsOutside(who) || limit == 0 || d.shares[who.GetPrincipal()] < 2*limit
}

func (d *dispatcher) interrupt(event *threadv1.Interrupt) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c := d.claims[journal.Key(event.GetThreadKey())]; c != nil {
		c.interrupt.hear(event)
	}
}

// start gives free slots to waiting threads. The caller holds d.mu.
func (d *dispatcher) start(ctx context.Context) {
	for !d.stopped && len(d.waiting) > 0 && d.running < d.means.config.Current().Deployment.Turns.Concurrent {
		c := d.waiting[0]
		d.waiting[0], d.waiting = nil, d.waiting[1:]
		d.running++
		input := c.inputs[0]
		d.workers.Go(func() {
			for more := true; more && d.settle(ctx, c, input); {
				input, more = d.nextInput(ctx, c)
			}
		})
	}
}

// nextInput drops the input that was dealt with, and frees the slot if it was the last.
func (d *dispatcher) nextInput(ctx context.Context, c *claim) (delivery, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c.inputs = c.inputs[1:]; len(c.inputs) > 0 {
		return c.inputs[0], true
	}
	delete(d.claims, c.key)
	if d.shares[c.principal]--; d.shares[c.principal] == 0 {
		delete(d.shares, c.principal)
	}
	d.running--
	d.start(ctx)
	return delivery{}, false
}

// settle deals with one input, and reports false if the replica is stopping.
func (d *dispatcher) settle(ctx context.Context, c *claim, input delivery) bool {
	duty, err := d.work(ctx, c, input.seq)
	switch {
	case ctx.Err() != nil:
		return false
	case errors.Is(err, journal.ErrSuperseded): // the delivery is the other worker's now
	case err != nil:
		d.means.log.Warn("a turn was interrupted, and will go on", "thread", c.key, "error", err)
		fallthrough
	case duty == journal.Later:
		_ = input.msg.NakWithDelay(retryIn)
	default:
		_ = input.msg.Ack()
	}
	return true
}

func (d *dispatcher) work(ctx context.Context, c *claim, input uint64) (duty journal.Duty, err error) {
	thread := d.cache.take(c.key)
	if thread == nil {
		thread, err = d.means.store.Load(ctx, c.key)
	} else {
		err = d.means.store.Refresh(ctx, thread)
	}
	if err != nil {
		return duty, err
	}
	if duty = thread.Duty(input); duty == journal.Run {
		err = (&worker{means: d.means, thread: thread, lease: input, interrupt: &c.interrupt}).run(ctx)
	}
	if err == nil && len(thread.Turns) == 0 {
		d.cache.put(thread)
	}
	return duty, err
}
