package audit

import (
	"context"
	"time"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/pause"
	"github.com/parley-agents/parley/pkg/service"
)

const (
	checkpointEvery = time.Minute
	// A new record is signed after minPause in a quiet trail, and maxPause in a busy one.
	minPause        = 50 * time.Millisecond
	maxPause        = time.Second
	pausePerMessage = 5 * time.Millisecond
	lastWordsWithin = 3 * time.Second
)

// signer keeps a signed head close behind the stream's end.
//
// It only ever extends the head that it signed last, and never reads again what
// that covers. So a later signature cannot agree with a past that was changed.
type signer struct {
	deps    service.Deps
	key     *signingKey
	anchors anchors
}

func (s *signer) run(ctx context.Context) {
	var last head
	var checkpointed time.Time
	for changes := watch(ctx, s.deps.Bus, checkpointEvery); changes.next(); {
		before := last
		_ = s.deps.Bus.Persist(ctx, "sign the audit trail", func() (err error) {
			if time.Since(checkpointed) < checkpointEvery {
				last, err = s.sign(ctx)
			} else if last, err = s.checkpoint(ctx); err == nil {
				checkpointed = time.Now()
			}
			return err
		})
		_ = pause.For(ctx, min(minPause+time.Duration(last.Sequence-before.Sequence)*pausePerMessage, maxPause))
	}
	if s.key.known.Load() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWordsWithin)
	defer cancel()
	if _, err := s.checkpoint(ctx); err != nil {
		s.deps.Log.Warn("the audit trail's last records are signed at the next start", "error", err)
	}
}

// sign moves the kept head to the stream's end.
func (s *signer) sign(ctx context.Context) (head, error) {
	key, err := s.key.get(ctx)
	if err != nil {
		return head{}, err
	}
	return s.anchors.advance(ctx, key, func(h head) (head, error) {
		began := time.Now()
		for msg, err := range s.deps.Bus.Read(ctx, bus.AuditStream, ">", h.Sequence+1) {
			if err != nil {
				return h, err
			}
			// Writers may never let it reach the end.
			if h = h.after(msg); time.Since(began) > maxPause {
				break
			}
		}
		return h, nil
	})
}

// checkpoint signs, and appends the head to the stream if there is news.
func (s *signer) checkpoint(ctx context.Context) (head, error) {
	h, err := s.sign(ctx)
	if err != nil {
		return h, err
	}
	if news, err := s.hasNews(ctx); !news || h.Sequence == 0 {
		return h, err
	}
	if err := writeHead(ctx, s.deps.Audit, auditlog.Record{Action: checkpointAction}, h); err != nil {
		return h, err
	}
	return s.sign(ctx)
}

// hasNews reports whether anything but checkpoints follows what the last one covers.
func (s *signer) hasNews(ctx context.Context) (bool, error) {
	last, err := s.deps.Bus.Last(ctx, bus.AuditStream, checkpointSubject())
	if err != nil {
		return false, err
	}
	var covered uint64
	if last != nil {
		for _, h := range headsIn(last.Data, checkpointAction) {
			covered = min(h.Sequence, last.Sequence)
		}
	}
	for msg, err := range s.deps.Bus.Read(ctx, bus.AuditStream, ">", covered+1) {
		if err != nil || msg.Subject != checkpointSubject() {
			return err == nil, err
		}
	}
	return false, nil
}
