package vault

import (
	"context"
	"sync"
	"time"

	"github.com/parley-agents/parley/pkg/bus"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

// A service that is away holds a change up for no longer than this.
const tellWithin = time.Second

// announce makes the services drop a secret's old value. It also follows a
// write that failed, since that may have been stored.
//
// The event reaches every replica, but may lose a race with whatever the person
// does next. So each service that reads secrets is also told, and waited for.
func (s *Service) announce(ctx context.Context, name string) {
	s.deps.Bus.Announce(bus.VaultChanged, &vaultv1.Changed{Name: name})
	if err := s.deps.Bus.NATS.Flush(); err != nil {
		s.deps.Log.Warn("services may use a secret's old value for a while", "name", name, "error", err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tellWithin)
	defer cancel()
	var told sync.WaitGroup
	for _, holder := range []string{rpc.Runtime, rpc.Registry, rpc.MCPHost, rpc.Outbound} {
		told.Go(func() {
			if _, err := vaultv1.NewHolderServiceClient(s.deps.RPC.Conn(holder)).Forget(ctx, &vaultv1.ForgetRequest{Name: name}); err != nil {
				s.deps.Log.Debug("a service has only the event of a changed secret", "service", holder, "error", err)
			}
		})
	}
	told.Wait()
}
