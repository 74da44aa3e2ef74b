package vault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/keyfile"
	"github.com/parley-agents/parley/pkg/masterkey"
)

const recovery = "put the key back, or name its file in " + masterkey.Variable + "; docs/vault.md says what to do if it is lost"

// unlock loads the master key from the file given, or else from the home, and
// proves it against the keyring. Only a vault that holds nothing gets a new one.
func (s *store) unlock(ctx context.Context, dir home.Dir) error {
	path := masterkey.Path(dir)
	var empty bool
	err := s.conn.Persist(ctx, "read the vault", func() error {
		last, err := s.conn.Last(ctx, bus.TableStream(tableName), bus.TableSubject(tableName, ">"))
		empty = last == nil
		return err
	})
	if err == nil && empty && !masterkey.IsGiven() {
		err = generateMasterKey(ctx, path)
	}
	if err != nil {
		return err
	}
	key, err := masterkey.Load(path)
	if errors.Is(err, fs.ErrNotExist) && !empty {
		return fmt.Errorf("the vault's master key %s is missing: %s", path, recovery)
	} else if err != nil {
		return err
	}
	s.master = key.Cipher
	return s.prove(ctx, path, empty)
}

func (s *store) prove(ctx context.Context, path string, empty bool) error {
	var ring keyring
	err := s.conn.Persist(ctx, "read the vault's keys", func() (err error) {
		if empty {
			if _, err := s.rings.Put(ctx, keyringKey, keyring{master: s.master}.extended(), 0); err != nil && !errors.Is(err, bus.ErrConflict) {
				return err
			}
		}
		ring, err = s.keyring(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if ring.current() == 0 {
		return errors.New("the vault has lost its keyring; restore Parley's data from a backup, or see docs/vault.md to start anew")
	}
	if _, err := ring.key(ring.current()); err != nil {
		return fmt.Errorf("%s is not the master key that this vault was encrypted with: %s", path, recovery)
	}
	return nil
}

func generateMasterKey(ctx context.Context, path string) error {
	return keyfile.Locked(ctx, path, func() error {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return keyfile.Write(path, fmt.Appendf(nil, "%x\n", randomKey()))
	})
}
