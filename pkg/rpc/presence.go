package rpc

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/grpc/resolver"

	"github.com/parley-agents/parley/pkg/bus"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
)

const (
	scheme        = "parley"
	presenceEvery = time.Second
	presenceLasts = 3 * presenceEvery
)

// announce says where a replica listens, regularly and when asked, until ctx ends.
func announce(ctx context.Context, conn *bus.Conn, service, address string) error {
	say := func(leaving bool) {
		conn.Announce(bus.PresenceSubject(service), &systemv1.Presence{Address: address, Leaving: leaving})
	}
	if err := conn.Subscribe(ctx, bus.RollCallSubject(service), func(*nats.Msg) { say(false) }); err != nil {
		return err
	}
	for {
		say(ctx.Err() != nil)
		if ctx.Err() != nil {
			return nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(presenceEvery):
		}
	}
}

// presenceResolver tells gRPC the addresses that it hears. An address is only
// a hint: the certificate found there says whose it is.
type presenceResolver struct{ bus *bus.Conn }

func (presenceResolver) Scheme() string { return scheme }

func (p presenceResolver) Build(target resolver.Target, cc resolver.ClientConn, _ resolver.BuildOptions) (resolver.Resolver, error) {
	ctx, cancel := context.WithCancel(context.Background())
	r := &replicas{bus: p.bus, service: target.Endpoint(), cc: cc, cancel: cancel, heard: map[string]time.Time{}}
	if err := bus.Listen(ctx, p.bus, bus.PresenceSubject(r.service), r.hear); err != nil {
		cancel()
		return nil, err
	}
	r.ResolveNow(resolver.ResolveNowOptions{})
	return r, nil
}

type replicas struct {
	bus     *bus.Conn
	service string
	cc      resolver.ClientConn
	cancel  context.CancelFunc

	mu    sync.Mutex
	heard map[string]time.Time
}

func (r *replicas) ResolveNow(resolver.ResolveNowOptions) {
	_ = r.bus.NATS.Publish(bus.RollCallSubject(r.service), nil) // replicas also speak unasked
}

func (r *replicas) Close() { r.cancel() }

// hear drops silent replicas only when another speaks, so that services keep
// reaching each other while NATS is away.
func (r *replicas) hear(p *systemv1.Presence) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, known := r.heard[p.GetAddress()]
	r.heard[p.GetAddress()] = time.Now()
	before := len(r.heard)
	maps.DeleteFunc(r.heard, func(address string, at time.Time) bool {
		return time.Since(at) > presenceLasts || p.GetLeaving() && address == p.GetAddress()
	})
	if known && len(r.heard) == before {
		return
	}
	var state resolver.State
	for address := range r.heard {
		state.Endpoints = append(state.Endpoints, resolver.Endpoint{Addresses: []resolver.Address{{Addr: address}}})
	}
	_ = r.cc.UpdateState(state) // it complains of an empty list, which is the truth
}
