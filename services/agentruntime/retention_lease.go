package agentruntime

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	retentionv1 "github.com/parley-agents/parley/pkg/gen/parley/retention/v1"
	"github.com/parley-agents/parley/pkg/pause"
)

const (
	leaseKey = "lease"
	// It outlasts a cluster's election.
	sweepLeaseFor    = 30 * time.Second
	askForLeaseEvery = 100 * time.Millisecond
)

// sweepLease lets one replica at a time sweep, and none during a backup, which
// would otherwise get part of a thread.
type sweepLease struct {
	table *bus.Table[retentionv1.Lease, *retentionv1.Lease]
}

// hold waits for the lease and runs work, whose context ends if the lease is lost.
func (l sweepLease) hold(ctx context.Context, work func(context.Context) error) error {
	revision, err := l.acquire(ctx)
	if err != nil {
		return err
	}
	held, lose := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		lasting := context.WithoutCancel(ctx) // so that the revision is never in doubt
		for err == nil && pause.For(held, sweepLeaseFor/6) == nil {
			revision, err = l.put(lasting, revision)
		}
		if lose(err); err == nil {
			_, _ = l.table.Put(lasting, leaseKey, nil, revision) // or else it runs out
		}
	})
	defer renewing.Wait()
	defer lose(nil)
	return work(held)
}

func (l sweepLease) acquire(ctx context.Context) (uint64, error) {
	for err := l.table.Ensure(ctx); ; err = pause.For(ctx, askForLeaseEvery) {
		if err != nil {
			return 0, err
		}
		row, err := l.table.Get(ctx, leaseKey)
		if err != nil {
			return 0, err
		}
		if time.Now().After(row.Value.GetUntil().AsTime()) {
			if revision, err := l.put(context.WithoutCancel(ctx), row.Revision); !errors.Is(err, bus.ErrConflict) {
				return revision, err
			}
		}
	}
}

func (l sweepLease) put(ctx context.Context, revision uint64) (uint64, error) {
	return l.table.Put(ctx, leaseKey, &retentionv1.Lease{Until: timestamppb.New(time.Now().Add(sweepLeaseFor))}, revision)
}
