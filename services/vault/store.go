package vault

import (
	"context"
	"crypto/cipher"
	"crypto/sha256"
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
)

const (
	tableName  = "vault"
	keyringKey = "keyring"
	// shared is the namespace of the secrets that people set. No service has this name.
	shared = "shared"
)

// address is where a secret is kept.
type address struct{ namespace, name string }

func (a address) key() string {
	return fmt.Sprintf("secret.%s.%x", a.namespace, sha256.Sum256([]byte(a.name)))
}

func (a address) binding(version uint32) []byte {
	return fmt.Appendf(nil, "secret\x00%d\x00%s\x00%s", version, a.namespace, a.name)
}

func (a address) String() string {
	if a.namespace == shared {
		return a.name
	}
	return a.namespace + "/" + a.name
}

// store encrypts and decrypts. It caches nothing, so replicas cannot disagree.
type store struct {
	conn    *bus.Conn
	rings   *bus.Table[vaultv1.Keyring, *vaultv1.Keyring]
	secrets *bus.Table[vaultv1.Sealed, *vaultv1.Sealed]
	master  cipher.AEAD // set by unlock
}

func newStore(conn *bus.Conn) *store {
	return &store{conn: conn, rings: bus.NewTable[vaultv1.Keyring](conn, tableName), secrets: bus.NewTable[vaultv1.Sealed](conn, tableName)}
}

// keyring has the key of every row that was read before it.
func (s *store) keyring(ctx context.Context) (keyring, error) {
	row, err := s.rings.Get(ctx, keyringKey)
	return keyring{master: s.master, wrapped: row.Value.GetWrappedKeys()}, err
}

// get returns revision 0 for a secret that is not there.
func (s *store) get(ctx context.Context, at address) (value []byte, revision uint64, err error) {
	row, err := s.secrets.Get(ctx, at.key())
	if err != nil || row.Value == nil {
		return nil, 0, err
	}
	ring, err := s.keyring(ctx)
	if err != nil {
		return nil, 0, err
	}
	value, err = ring.open(at, row.Value)
	return value, row.Value.GetRevision(), err
}

// put writes value if allow accepts the revision that it replaces.
func (s *store) put(ctx context.Context, at address, value []byte, allow func(revision uint64) error) (revision uint64, err error) {
	row, err := s.secrets.Update(ctx, at.key(), func(old *vaultv1.Sealed) (*vaultv1.Sealed, error) {
		if err := allow(old.GetRevision()); err != nil {
			return nil, err
		}
		ring, err := s.keyring(ctx)
		if err != nil {
			return nil, err
		}
		next := &vaultv1.Sealed{Updated: timestamppb.Now(), Revision: old.GetRevision() + 1}
		return next, ring.seal(at, next, value)
	})
	if err != nil {
		return 0, err
	}
	// A rotation may have passed this row meanwhile. If this fails the value is
	// safe under the older key, and the next rotation moves it.
	_ = s.reseal(ctx, at)
	return row.Value.GetRevision(), nil
}

func (s *store) remove(ctx context.Context, at address) error {
	_, err := s.secrets.Update(ctx, at.key(), func(*vaultv1.Sealed) (*vaultv1.Sealed, error) { return nil, nil })
	return err
}

// list returns the rows of one namespace, or of all for "*".
func (s *store) list(ctx context.Context, namespace string) (map[address]*vaultv1.Sealed, error) {
	rows := map[address]*vaultv1.Sealed{}
	for row, err := range s.secrets.All(ctx, "secret."+namespace+".*") {
		if err != nil {
			return nil, err
		}
		rows[address{row.Value.GetNamespace(), row.Value.GetName()}] = row.Value
	}
	return rows, nil
}
