package audit

import (
	"context"
	"crypto/ed25519"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/bus"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/pkg/pause"
)

// A replica of the stream may lag behind its leader, so a read that ends early is tried again.
const (
	readAttempts = 5
	readPause    = 100 * time.Millisecond
)

// Verify believes nothing but the key. It learns the heads first and the
// stream's end after them, so an honest head never lies beyond that end.
func (s *Service) Verify(ctx context.Context, _ *auditv1.VerifyRequest) (*auditv1.VerifyResponse, error) {
	key, err := s.signer.key.get(ctx)
	if err != nil {
		return nil, err
	}
	// What passes now is signed, so that any later change to it shows.
	if _, err := s.signer.checkpoint(ctx); err != nil && !errors.Is(err, errDisputed) {
		s.deps.Log.Warn("could not sign the audit trail before verifying it", "error", err)
	}
	for attempt := 1; ; attempt++ {
		report, err := s.verifyOnce(ctx, key)
		if len(report.GetProblems()) == 0 {
			return report, err
		}
		// Retention may have overtaken the pass.
		if floor, err := s.floor(ctx, key); err != nil || floor.Sequence <= report.GetExpired() || attempt == readAttempts {
			return report, nil
		}
	}
}

func (s *Service) verifyOnce(ctx context.Context, key ed25519.PrivateKey) (*auditv1.VerifyResponse, error) {
	check := newCheck(key)
	if err := s.gatherHeads(ctx, key, check); err != nil {
		return nil, err
	}
	end, err := lastSequence(ctx, s.deps.Bus)
	if err != nil {
		return nil, err
	}
	if err := s.walk(ctx, end, check, check.message); err != nil {
		return nil, err
	}
	return check.finish(end), nil
}

func (s *Service) gatherHeads(ctx context.Context, key ed25519.PrivateKey, check *check) error {
	kept, _, err := s.signer.anchors.load(ctx)
	if err != nil {
		return err
	}
	for _, a := range kept {
		if a.isSignedWith(key, asHead) {
			check.expect(a.head)
		} else {
			check.fail(a.Sequence, a.Sequence, "the head kept in "+a.place+" is damaged, forged, or signed with a key that the vault no longer has")
		}
	}
	for msg, err := range s.deps.Bus.Read(ctx, bus.AuditStream, checkpointSubject(), 1) {
		if err != nil {
			return err
		}
		check.gather(msg)
	}
	return nil
}

// walk hands the messages up to end to visit, which passes them on to check.
func (s *Service) walk(ctx context.Context, end uint64, check *check, visit func(*jetstream.RawStreamMsg)) error {
	for attempt := 0; attempt < readAttempts && check.at.Sequence < end; attempt++ {
		_ = pause.For(ctx, time.Duration(attempt)*readPause)
		for msg, err := range s.deps.Bus.Read(ctx, bus.AuditStream, ">", check.at.Sequence+1) {
			if err != nil || msg.Sequence > end {
				return err
			}
			visit(msg)
		}
	}
	return ctx.Err()
}
