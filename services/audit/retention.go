package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
)

const overrunAction = "audit.overrun"

const (
	maxKeepDays = 100 * 365
	// A failed sweep is tried again after this long, if it is not due sooner.
	sweepAgain  = 10 * time.Second
	liftWithin  = 10 * time.Second
	minInterval = time.Second
)

// retention is how long records are kept. Zero keeps them for ever.
type retention time.Duration

func retentionOf(days float64) retention {
	return retention(min(days, maxKeepDays) * float64(24*time.Hour))
}

// interval is the time between two sweeps, and also how far short of the floor erasing stops.
func (r retention) interval() time.Duration {
	if r == 0 {
		return time.Hour
	}
	return min(max(time.Duration(r)/4, minInterval), time.Hour)
}

// retain applies retention.audit_days. A sweep first signs old messages away,
// and only then has NATS erase them. The stream has no age limit in between, so
// NATS removes nothing by itself, however long Parley was off.
func (s *Service) retain(ctx context.Context) {
	for ctx.Err() == nil {
		cfg, changed := s.deps.Config.Watch()
		keep := retentionOf(cfg.Deployment.Retention.AuditDays)
		pause := keep.interval()
		if err := s.sweep(ctx, keep); err != nil && ctx.Err() == nil {
			s.deps.Log.Warn("old audit records are kept for now", "error", err)
			pause = min(pause, sweepAgain)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(pause):
		}
	}
}

func (s *Service) sweep(ctx context.Context, keep retention) error {
	if err := s.liftLeftover(ctx); err != nil || keep == 0 {
		return err
	}
	info, err := describe(ctx, s.deps.Bus)
	if err != nil {
		return err
	}
	cutoff := time.Now().Add(-time.Duration(keep))
	if info.State.Msgs == 0 || !info.State.FirstTime.Before(cutoff) {
		return nil
	}
	floor, err := s.release(ctx, cutoff)
	if err != nil || floor < info.State.FirstSeq {
		return err
	}
	return s.erase(ctx, floor, keep)
}

// liftLeftover lifts a limit that a crash, or a person, has left on the stream. If
// NATS has erased above the floor meanwhile, the trail says so, and how old that was.
func (s *Service) liftLeftover(ctx context.Context) error {
	info, err := describe(ctx, s.deps.Bus)
	if err != nil || info.Config.MaxAge == 0 {
		return err
	}
	if err := s.limitAge(ctx, 0); err != nil {
		return err
	}
	return s.deps.Bus.Persist(ctx, "record an age limit that was left", func() error { return s.noteOverrun(ctx, info.Config.MaxAge) })
}

func (s *Service) noteOverrun(ctx context.Context, age time.Duration) error {
	info, err := describe(ctx, s.deps.Bus)
	if err != nil {
		return err
	}
	key, err := s.signer.key.get(ctx)
	if err != nil {
		return err
	}
	floor, err := s.floor(ctx, key)
	if err != nil || info.State.FirstSeq <= floor.Sequence+1 {
		return err
	}
	return s.deps.Audit.Write(ctx, auditlog.Record{Action: overrunAction, Detail: fmt.Sprintf(
		"sequences %d to %d are gone, and the stream was found with an age limit of %s", floor.Sequence+1, info.State.FirstSeq-1, age)})
}

// erase has NATS remove what is older than the first message above the floor.
// The margin allows for the time that this takes, and for clocks that differ.
func (s *Service) erase(ctx context.Context, floor uint64, keep retention) error {
	for kept, err := range s.deps.Bus.Read(ctx, bus.AuditStream, ">", floor+1) {
		if err != nil {
			return err
		}
		return s.expire(context.WithoutCancel(ctx), max(time.Duration(keep), time.Since(kept.Time)+keep.interval()))
	}
	return nil
}

// expire sets an age limit for a moment. Stopping the service must not cut it short.
func (s *Service) expire(ctx context.Context, age time.Duration) error {
	err := s.limitAge(ctx, age)
	ctx, cancel := context.WithTimeout(ctx, liftWithin)
	defer cancel()
	return errors.Join(err, s.deps.Bus.Persist(ctx, "lift the audit stream's age limit", func() error { return s.limitAge(ctx, 0) }))
}

// limitAge returns when NATS has removed what is older. Zero lifts the limit.
func (s *Service) limitAge(ctx context.Context, age time.Duration) error {
	info, err := describe(ctx, s.deps.Bus)
	if err != nil || info.Config.MaxAge == age {
		return err
	}
	info.Config.MaxAge, info.Config.Duplicates = age, 0 // NATS picks a window that fits
	_, err = s.deps.Bus.JS.UpdateStream(ctx, info.Config)
	return err
}
