package agentruntime

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/parley-agents/parley/pkg/bus"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

const wakesAtOnce = 32

// wakeThreads puts a wake in a thread's inbox when a call that had to wait can
// go on. It reads the call records' own stream, so no decision goes unheard.
func wakeThreads(ctx context.Context, store journal.Store) {
	var wakes errgroup.Group
	wakes.SetLimit(wakesAtOnce)
	store.Bus.Work(ctx, bus.TableStream(bus.CallsTable), bus.WakeConsumer(), func(msg jetstream.Msg) {
		wakes.Go(func() error {
			if err := wake(ctx, store, msg); err != nil {
				return msg.NakWithDelay(time.Second)
			}
			return msg.Ack()
		})
	})
	_ = wakes.Wait() // a message whose acknowledgement is lost comes again
}

func wake(ctx context.Context, store journal.Store, msg jetstream.Msg) error {
	call := &registryv1.Record{}
	if err := store.Bus.Decode(ctx, msg.Headers(), msg.Data(), call); err != nil {
		return err
	}
	key := journal.Key(call.GetOrigin().GetThreadKey())
	switch call.GetState() {
	case registryv1.State_STATE_APPROVED, registryv1.State_STATE_DONE, registryv1.State_STATE_FAILED:
		if call.GetAwaited() && key.Valid() {
			_, err := store.Send(ctx, key, &threadv1.Input{Kind: &threadv1.Input_Wake{Wake: &threadv1.Wake{}}})
			return err
		}
	}
	return nil
}
