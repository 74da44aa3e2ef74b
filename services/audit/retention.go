package audit

import (
	"context"
	"errors"
	"time"

	"github.com/parley-agents/parley/pkg/bus"
)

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
	if err := s.limitAge(ctx, 0); err != nil || keep == 0 { // a crash may have left a limit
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
