package audit

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/services/audit/search"
)

// floor returns the furthest head that retention has signed, if any. Replicas
// may have written theirs out of order.
func (s *Service) floor(ctx context.Context, key ed25519.PrivateKey) (floor head, err error) {
	entries, _, err := s.finder.Find(ctx, search.Query{Filter: search.NewFilter(&auditv1.Filter{Action: expiryAction}), Limit: maxPage})
	for _, entry := range entries {
		for _, h := range headsIn(entry.GetRecord(), expiryAction) {
			if h.Sequence > floor.Sequence && h.isSignedWith(key, asFloor) {
				floor = h
			}
		}
	}
	return floor, err
}

// release raises the floor to the last message from before cutoff, and returns its sequence.
//
// That message must be as it was signed, since its time is the proof that all
// before it is old. So a change or a loss is reported for as long as the records
// that it hit would have been kept.
func (s *Service) release(ctx context.Context, cutoff time.Time) (uint64, error) {
	key, err := s.signer.key.get(ctx)
	if err != nil {
		return 0, err
	}
	floor, err := s.floor(ctx, key)
	if err != nil {
		return 0, err
	}
	check := newCheck(key)
	check.startAbove(floor)
	next, err := s.lastOld(ctx, check, cutoff)
	if err != nil || next.Sequence <= check.report.GetExpired() || next.Sequence <= check.tainted {
		return check.report.GetExpired(), err
	}
	record := auditlog.Record{Action: expiryAction, Detail: "records from before " + cutoff.UTC().Format(time.RFC3339)}
	if problems := check.report.GetProblems(); len(problems) > 0 {
		if floor, err = s.floor(ctx, key); err != nil || floor.Sequence > check.report.GetExpired() {
			return floor.Sequence, err // another replica has overtaken the pass
		}
		record.Outcome = "damaged"
		record.Detail += fmt.Sprintf("; sequence %d was %s", problems[0].GetFirst(), problems[0].GetCause())
	}
	return next.Sequence, writeHead(ctx, s.deps.Audit, record, next.signedWith(key, asFloor))
}

// lastOld checks the stream from the floor to a signed head past cutoff, and
// returns the head of the messages that are older.
func (s *Service) lastOld(ctx context.Context, check *check, cutoff time.Time) (old head, err error) {
	if err := s.gatherUntil(ctx, check, cutoff); err != nil {
		return old, err
	}
	end, young := check.report.GetHead().GetSequence(), false
	err = s.walk(ctx, end, check, func(msg *jetstream.RawStreamMsg) {
		check.message(msg)
		if young = young || !isBefore(msg, cutoff); !young {
			old = check.at
		}
	})
	check.finish(end)
	return old, err
}

// gatherUntil gives check the heads up to one that covers a message from after
// cutoff, or else up to the stream's end.
func (s *Service) gatherUntil(ctx context.Context, check *check, cutoff time.Time) error {
	var young uint64
	for msg, err := range s.deps.Bus.Read(ctx, bus.AuditStream, checkpointSubject(), check.at.Sequence+1) {
		if err != nil {
			return err
		}
		if check.gather(msg); young == 0 && !msg.Time.Before(cutoff) {
			young = msg.Sequence
		}
		if young != 0 && check.report.GetHead().GetSequence() >= young {
			return nil
		}
	}
	last, err := s.signer.sign(ctx)
	if err == nil {
		check.expect(last)
	}
	return err
}

// isBefore asks the first record too, since no hash covers the time that NATS keeps.
func isBefore(msg *jetstream.RawStreamMsg, cutoff time.Time) bool {
	for _, r := range auditlog.Records(msg.Data) {
		return r.Time.Before(cutoff) && msg.Time.Before(cutoff)
	}
	return msg.Time.Before(cutoff)
}
