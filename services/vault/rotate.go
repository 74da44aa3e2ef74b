package vault

import (
	"context"
	"errors"
	"fmt"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
)

// Rotate stores the new key before anything is encrypted with it, and moves
// each secret by compare-and-swap. Cut short anywhere, it leaves all readable.
func (s *Service) Rotate(ctx context.Context, req *vaultv1.RotateRequest) (*vaultv1.RotateResponse, error) {
	if err := s.deps.Audit.Write(ctx, auditlog.By(req.GetCaller(), "vault.rotate", "")); err != nil {
		return nil, err
	}
	version, err := s.store.addKey(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := s.store.list(ctx, "*")
	if err != nil {
		return nil, err
	}
	resp := &vaultv1.RotateResponse{KeyVersion: version}
	var failed error
	for at := range rows {
		if err := s.store.reseal(ctx, at); errors.Is(err, bus.ErrUnavailable) {
			return nil, fmt.Errorf("%w; no secret is lost: run `parley vault rotate` again", err)
		} else if err != nil {
			failed = err // one damaged secret does not keep the others on the old key
		}
		if at.namespace == shared {
			resp.Secrets++
		}
	}
	return resp, failed
}

func (s *store) addKey(ctx context.Context) (version uint32, err error) {
	row, err := s.rings.Update(ctx, keyringKey, func(old *vaultv1.Keyring) (*vaultv1.Keyring, error) {
		return keyring{master: s.master, wrapped: old.GetWrappedKeys()}.extended(), nil
	})
	return uint32(len(row.Value.GetWrappedKeys())), err
}

// reseal returns once the secret is under the current key, or gone.
func (s *store) reseal(ctx context.Context, at address) error {
	for {
		row, err := s.secrets.Get(ctx, at.key())
		if err != nil || row.Value == nil {
			return err
		}
		ring, err := s.keyring(ctx)
		if err != nil || row.Value.GetKeyVersion() == ring.current() {
			return err
		}
		value, err := ring.open(at, row.Value)
		if err == nil {
			err = ring.seal(at, row.Value, value)
		}
		if err == nil {
			_, err = s.secrets.Put(ctx, row.Key, row.Value, row.Revision)
		}
		if err != nil && !errors.Is(err, bus.ErrConflict) {
			return err
		}
	}
}
