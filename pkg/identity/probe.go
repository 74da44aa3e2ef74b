package identity

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats.go"

	"github.com/parley-agents/parley/pkg/bus"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
)

// Replicas announce themselves every second.
const announcedWithin = 3 * time.Second

// Probe succeeds if a replica of the service on this machine announces itself,
// which it does once it is ready. For NATS itself, connecting is enough.
func (id *Identity) Probe(ctx context.Context, url string) error {
	conn, err := id.Connect(url, hclog.NewNullLogger(), func(o *nats.Options) error {
		o.RetryOnFailedConnect = false
		return nil
	})
	if err != nil {
		return err
	}
	defer conn.Close()
	if id.service == natsName {
		return nil
	}
	ctx, found := context.WithCancel(ctx)
	defer found()
	heard := make(chan struct{}, 1)
	err = bus.Listen(ctx, conn, bus.PresenceSubject(id.service), func(p *systemv1.Presence) {
		if !p.GetLeaving() && isLocal(p.GetAddress()) && len(heard) == 0 {
			heard <- struct{}{}
		}
	})
	if err != nil {
		return err
	}
	_ = conn.NATS.Publish(bus.RollCallSubject(id.service), nil) // replicas also speak unasked
	select {
	case <-heard:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(announcedWithin):
		return fmt.Errorf("no %s on this machine is ready; its log says what it waits for", id.service)
	}
}

func isLocal(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	own, _ := net.InterfaceAddrs() // with none, nothing is local
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(net.ParseIP(host))
	})
}
