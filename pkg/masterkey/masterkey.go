// Package masterkey reads the key that the vault's own keys are encrypted with.
// Only the vault uses it, and the commands that check it against a backup.
package masterkey

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"os"

	"github.com/parley-agents/parley/pkg/home"
)

const (
	// Variable names a key file outside the home.
	Variable = "PARLEY_MASTER_KEY_FILE"
	// Bytes is the length of every key.
	Bytes = 32

	maxFile = 4 << 10
	makeOne = "make one with `openssl rand -hex 32`"
)

// Key is a master key.
type Key struct {
	// Path says where it came from, and File is what was there.
	Path   string
	File   []byte
	Cipher cipher.AEAD
}

// IsGiven reports whether the key is kept outside the home.
func IsGiven() bool { return os.Getenv(Variable) != "" }

// Path is where the vault of a home looks for its key.
func Path(dir home.Dir) string { return cmp.Or(os.Getenv(Variable), dir.Data("keys", "master.key")) }

// Load reads a key's file.
func Load(path string) (*Key, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("the master key (%s): %w", path, err)
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if err != nil {
		return nil, fmt.Errorf("the master key (%s): %w", path, err)
	}
	return Parse(path, content)
}

// Parse is Load for a file that has been read.
func Parse(path string, content []byte) (*Key, error) {
	if len(content) > maxFile {
		return nil, fmt.Errorf("the master key (%s): a file of over %d bytes is no key; %s", path, maxFile, makeOne)
	}
	material := decode(content)
	if len(material) < Bytes {
		return nil, fmt.Errorf("the master key (%s): it is too short: %d bytes, where %d are needed; %s", path, len(material), Bytes, makeOne)
	}
	derived, err := hkdf.Key(sha256.New, material, nil, "parley vault master key", Bytes)
	if err != nil {
		return nil, err
	}
	key := &Key{Path: path, File: content}
	key.Cipher, err = NewCipher(derived)
	return key, err
}

// decode makes one key of its hex, its base64 and its raw bytes.
func decode(content []byte) []byte {
	text := string(bytes.TrimSpace(content))
	if key, err := hex.DecodeString(text); err == nil {
		return key
	}
	if key, err := base64.StdEncoding.DecodeString(text); err == nil {
		return key
	}
	return content
}

// NewCipher is AES-256-GCM with random nonces.
func NewCipher(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Wrap encrypts the data key of a version.
func Wrap(master cipher.AEAD, key []byte, version uint32) []byte {
	return master.Seal(nil, nil, key, binding(version))
}

// Unwrap undoes Wrap.
func Unwrap(master cipher.AEAD, wrapped []byte, version uint32) ([]byte, error) {
	return master.Open(nil, nil, wrapped, binding(version))
}

func binding(version uint32) []byte { return fmt.Appendf(nil, "key\x00%d", version) }
