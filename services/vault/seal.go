package vault

import (
	"crypto/cipher"
	"crypto/rand"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/masterkey"
)

// The table "vault" holds:
//
//	keyring                          Keyring
//	    wrapped_keys[v-1] = seal(master key, data key v, "key" v)
//	secret.<namespace>.<SHA-256 of the name, in hex>    Sealed
//	    ciphertext        = seal(data key v, value, "secret" v namespace name)
//
//	seal(key, text, binding) = | nonce, 12 bytes | AES-256-GCM of text | tag, 16 bytes |
//	master key               = HKDF-SHA-256 of the key file's bytes
//
// The binding is authenticated, so a value that is moved to another name or
// namespace does not open. No data key is ever dropped: a write that began
// before a rotation may land after it, and must stay readable.

func randomKey() []byte {
	key := make([]byte, masterkey.Bytes)
	rand.Read(key)
	return key
}

// keyring is the stored data keys, with the master key that opens them.
type keyring struct {
	master  cipher.AEAD
	wrapped [][]byte
}

func (k keyring) current() uint32 { return uint32(len(k.wrapped)) }

// extended returns the stored form of k with one new key.
func (k keyring) extended() *vaultv1.Keyring {
	return &vaultv1.Keyring{WrappedKeys: append(k.wrapped, masterkey.Wrap(k.master, randomKey(), k.current()+1))}
}

func (k keyring) key(version uint32) (cipher.AEAD, error) {
	if version < 1 || version > k.current() {
		return nil, fmt.Errorf("the vault has no key of version %d", version)
	}
	key, err := masterkey.Unwrap(k.master, k.wrapped[version-1], version)
	if err != nil {
		return nil, fmt.Errorf("open the key of version %d: %w", version, err)
	}
	return masterkey.NewCipher(key)
}

// seal puts value in row, under the current key.
func (k keyring) seal(at address, row *vaultv1.Sealed, value []byte) error {
	key, err := k.key(k.current())
	if err != nil {
		return err
	}
	row.Namespace, row.Name, row.KeyVersion = at.namespace, at.name, k.current()
	row.Ciphertext = key.Seal(nil, nil, value, at.binding(k.current()))
	return nil
}

func (k keyring) open(at address, row *vaultv1.Sealed) (value []byte, err error) {
	key, err := k.key(row.GetKeyVersion())
	if err == nil {
		value, err = key.Open(nil, nil, row.GetCiphertext(), at.binding(row.GetKeyVersion()))
	}
	if err != nil {
		return nil, status.Errorf(codes.DataLoss, "the stored secret %s was altered or damaged (%v); set it again", at, err)
	}
	return value, nil
}
