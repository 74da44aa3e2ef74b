package audit

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/bus"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/pkg/keyfile"
)

const headKey = "head"

// anchors keeps the newest head where a change to the stream does not reach it:
// in a table, which all replicas share, and in a file, which outlasts NATS's data.
type anchors struct {
	table *bus.Table[auditv1.Head, *auditv1.Head]
	path  string
}

// anchor is a head, with the place that it was found in.
type anchor struct {
	head
	place string
}

// load returns the heads that are kept, and the table's revision. One that is
// unreadable comes without a signature.
func (a anchors) load(ctx context.Context) (found []anchor, revision uint64, err error) {
	data, err := os.ReadFile(a.path)
	if err == nil {
		kept := anchor{place: a.path}
		_ = json.Unmarshal(data, &kept.head)
		found = append(found, kept)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, err
	}
	row, err := a.table.Get(ctx, headKey)
	if h := row.Value; h != nil {
		found = append(found, anchor{head{h.GetSequence(), h.GetDigest(), h.GetSignature()}, "the table audit"})
	}
	return found, row.Revision, err
}

var errDisputed = errors.New("a kept head is forged or damaged, so nothing more is signed; `parley audit verify` names it")

// advance replaces the furthest head by what extend makes of it. It refuses to
// write over one that it did not sign, which is evidence.
func (a anchors) advance(ctx context.Context, key ed25519.PrivateKey, extend func(head) (head, error)) (next head, err error) {
	err = keyfile.Locked(ctx, a.path, func() error {
		found, revision, err := a.load(ctx)
		if err != nil {
			return err
		}
		last, err := furthest(found, key)
		if err != nil {
			return err
		}
		if next, err = extend(last); err != nil || next.Sequence == last.Sequence {
			return err
		}
		next = next.signedWith(key, asHead)
		return a.save(ctx, next, revision)
	})
	return next, err
}

// furthest prefers the file where both reach as far.
func furthest(found []anchor, key ed25519.PrivateKey) (last head, err error) {
	for _, kept := range found {
		if !kept.isSignedWith(key, asHead) {
			return last, errDisputed
		}
		if kept.Sequence > last.Sequence {
			last = kept.head
		}
	}
	return last, nil
}

func (a anchors) save(ctx context.Context, h head, revision uint64) error {
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	if err := keyfile.Write(a.path, append(data, '\n')); err != nil {
		return err
	}
	// After a conflict the table has another replica's head, and the next pass goes on from the further one.
	if _, err = a.table.Put(ctx, headKey, h.proto(), revision); !errors.Is(err, bus.ErrConflict) {
		return err
	}
	return nil
}
