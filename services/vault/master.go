package vault

import (
	"bytes"
	"cmp"
	"context"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/keyfile"
)

const (
	masterKeyVariable = "PARLEY_MASTER_KEY_FILE"
	maxKeyFile        = 4 << 10
	makeOne           = "make one with `openssl rand -hex 32`"
	recovery          = "put the key back, or name its file in " + masterKeyVariable + "; docs/vault.md says what to do if it is lost"
)

// unlock loads the master key from the file given, or else from the home, and
// proves it against the keyring. Only a vault that holds nothing gets a new one.
func (s *store) unlock(ctx context.Context, dir home.Dir, given string) error {
	path := cmp.Or(given, dir.Data("keys", "master.key"))
	var empty bool
	err := s.conn.Persist(ctx, "read the vault", func() error {
		last, err := s.conn.Last(ctx, bus.TableStream(tableName), bus.TableSubject(tableName, ">"))
		empty = last == nil
		return err
	})
	if err == nil && empty && given == "" {
		err = generateMasterKey(ctx, path)
	}
	if err != nil {
		return err
	}
	if s.master, err = loadMasterKey(path); errors.Is(err, fs.ErrNotExist) && !empty {
		return fmt.Errorf("the vault's master key %s is missing: %s", path, recovery)
	} else if err != nil {
		return fmt.Errorf("the master key (%s): %w", cmp.Or(given, path), err)
	}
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

func loadMasterKey(path string) (cipher.AEAD, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxKeyFile+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxKeyFile {
		return nil, fmt.Errorf("a file of over %d bytes is no key; %s", maxKeyFile, makeOne)
	}
	material := decodeKey(content)
	if len(material) < keyBytes {
		return nil, fmt.Errorf("it is too short: %d bytes, where %d are needed; %s", len(material), keyBytes, makeOne)
	}
	key, err := hkdf.Key(sha256.New, material, nil, "parley vault master key", keyBytes)
	if err != nil {
		return nil, err
	}
	return newCipher(key)
}

// decodeKey makes one key of its hex, its base64 and its raw bytes.
func decodeKey(content []byte) []byte {
	text := string(bytes.TrimSpace(content))
	if key, err := hex.DecodeString(text); err == nil {
		return key
	}
	if key, err := base64.StdEncoding.DecodeString(text); err == nil {
		return key
	}
	return content
}
