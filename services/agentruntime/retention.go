package agentruntime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	retentionv1 "github.com/parley-agents/parley/pkg/gen/parley/retention/v1"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
	"github.com/parley-agents/parley/pkg/pause"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

const (
	maxKeepDays  = 100 * 365
	batchThreads = 500
	batchKey     = "batch"
	sweepAgain   = 10 * time.Second
)

// sweeper applies retention.threads_days. It stores each batch of threads before
// it touches them, so that any replica finishes what another began.
type sweeper struct {
	retentionv1.UnimplementedSweeperServiceServer
	deps     service.Deps
	store    journal.Store
	lease    sweepLease
	batches  *bus.Table[retentionv1.EraseRequest, *retentionv1.EraseRequest]
	ages     *ageIndex
	webhooks *webhooks
}

func newSweeper(deps service.Deps, store journal.Store, webhooks *webhooks) *sweeper {
	s := &sweeper{
		deps: deps, store: store, webhooks: webhooks, ages: &ageIndex{store: store, dir: deps.Home.Data("index")},
		lease: sweepLease{bus.NewTable[retentionv1.Lease](deps.Bus, "sweeper")}, batches: bus.NewTable[retentionv1.EraseRequest](deps.Bus, "retention"),
	}
	retentionv1.RegisterSweeperServiceServer(deps.RPC, s)
	return s
}

func (s *sweeper) Pause(_ *retentionv1.PauseRequest, out retentionv1.SweeperService_PauseServer) error {
	return s.lease.hold(out.Context(), func(ctx context.Context) error {
		if err := out.Send(&retentionv1.PauseResponse{}); err != nil {
			return err
		}
		<-ctx.Done()
		return context.Cause(ctx)
	})
}

// run sweeps every hour, or four times in a shorter retention, and when the configuration changes.
func (s *sweeper) run(ctx context.Context) {
	defer s.ages.close()
	for ctx.Err() == nil {
		_, changed := s.deps.Config.Watch()
		pause := time.Hour
		if keep := s.keep(); keep > 0 {
			pause = min(max(keep/4, time.Second), pause)
			if err := s.sweep(ctx); err != nil && ctx.Err() == nil {
				s.deps.Log.Warn("old threads are kept for now", "error", err)
				pause = min(pause, sweepAgain)
			}
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(pause):
		}
	}
}

func (s *sweeper) keep() time.Duration {
	return time.Duration(min(s.deps.Config.Current().Deployment.Retention.ThreadsDays, maxKeepDays) * float64(24*time.Hour))
}

// sweep lets go of the lease between batches, so that a backup need not wait for them all.
func (s *sweeper) sweep(ctx context.Context) error {
	if err := errors.Join(s.batches.Ensure(ctx), s.ages.catchUp(ctx)); err != nil {
		return err
	}
	for from, more := "", true; more; {
		err := s.lease.hold(ctx, func(ctx context.Context) (err error) {
			from, err = s.step(ctx, from)
			return err
		})
		if more = from != ""; err != nil {
			return err
		}
		if more && pause.For(ctx, 2*askForLeaseEvery) != nil {
			return ctx.Err()
		}
	}
	return nil
}

// step erases one batch, and returns the key at which the next begins, or "".
func (s *sweeper) step(ctx context.Context, from string) (next string, err error) {
	stored, err := s.batches.Get(ctx, batchKey)
	if err == nil && stored.Value != nil {
		stored.Revision, err = s.finish(ctx, stored.Value, stored.Revision)
	}
	keep := s.keep()
	if err != nil || keep == 0 {
		return "", err
	}
	// All of an idle thread is older than this, and nothing of a new one, even if clocks differ.
	batch := &retentionv1.EraseRequest{Before: timestamppb.New(time.Now().Add(-keep / 2))}
	if batch.Threads, next, err = s.idle(ctx, from, time.Now().Add(-keep)); err == nil && len(batch.GetThreads()) > 0 {
		if stored.Revision, err = s.batches.Put(ctx, batchKey, batch, stored.Revision); err == nil {
			_, err = s.finish(ctx, batch, stored.Revision)
		}
	}
	if err == nil && next == "" {
		err = s.eraseStrays(ctx, time.Now().Add(-keep))
	}
	return next, err
}

// idle finds threads with no message since a time, and no unfinished turn.
func (s *sweeper) idle(ctx context.Context, from string, since time.Time) (idle []*retentionv1.Thread, next string, err error) {
	old, next, err := s.ages.olderThan(since, from)
	for _, candidate := range old {
		key := journal.Key(candidate.GetKey())
		thread, err := s.store.Load(ctx, key)
		if err != nil {
			return nil, "", err
		}
		if len(thread.Turns) > 0 || thread.Read() != candidate.GetThrough() {
			continue
		}
		first, err := s.store.First(ctx, key)
		if err != nil {
			return nil, "", err
		}
		candidate.Agent, candidate.Name, idle = first.GetAgent(), first.GetThread(), append(idle, candidate)
	}
	return idle, next, err
}

// finish is safe to repeat.
func (s *sweeper) finish(ctx context.Context, batch *retentionv1.EraseRequest, revision uint64) (uint64, error) {
	gone := &retentionv1.EraseRequest{Before: batch.GetBefore()}
	for _, thread := range batch.GetThreads() {
		if erased, err := s.erase(ctx, thread); err != nil {
			return 0, err
		} else if erased {
			gone.Threads = append(gone.Threads, thread)
		}
	}
	if len(gone.GetThreads()) > 0 {
		if err := errors.Join(s.eraseWebhooks(ctx, gone), s.tell(ctx, gone, rpc.Registry, rpc.MCPHost, rpc.Outbound)); err != nil {
			return 0, err
		}
	}
	return s.batches.Put(ctx, batchKey, nil, revision)
}

func (s *sweeper) erase(ctx context.Context, thread *retentionv1.Thread) (bool, error) {
	key := journal.Key(thread.GetKey())
	if expired, err := s.store.Expire(ctx, key, thread.GetThrough()); !expired {
		return false, err
	}
	if recorded, err := s.store.Erased(ctx, key, thread.GetThrough()); recorded || err != nil {
		return recorded, err
	}
	record := auditlog.Record{Action: "thread.expire", Agent: thread.GetAgent(), Thread: thread.GetName(), Target: thread.GetKey()}
	if err := s.deps.Audit.Write(ctx, record); err != nil {
		return false, err
	}
	return true, s.store.Erase(ctx, key, thread.GetThrough())
}

func (s *sweeper) eraseWebhooks(ctx context.Context, gone *retentionv1.EraseRequest) error {
	return s.webhooks.table.Erase(ctx, gone.GetBefore().AsTime(), func(row bus.Row[taskv1.StoredWebhook]) (bool, error) {
		return slices.ContainsFunc(gone.GetThreads(), func(t *retentionv1.Thread) bool { return strings.HasPrefix(row.Key, t.GetKey()) }), nil
	})
}

func (s *sweeper) tell(ctx context.Context, req *retentionv1.EraseRequest, services ...string) error {
	for _, name := range services {
		if _, err := retentionv1.NewRemainsServiceClient(s.deps.RPC.Conn(name)).Erase(ctx, req); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// eraseStrays removes what no thread refers to.
func (s *sweeper) eraseStrays(ctx context.Context, before time.Time) error {
	used, err := s.ages.blobs(ctx)
	if err != nil {
		return err
	}
	return errors.Join(
		s.deps.Bus.EraseBlobs(ctx, time.Now().Add(-bus.BlobGrace), used),
		s.tell(ctx, &retentionv1.EraseRequest{Before: timestamppb.New(before)}, rpc.Registry))
}
