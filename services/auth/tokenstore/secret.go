package tokenstore

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strings"
)

// A token is "parley_<id>_<secret>". The prefix lets secret scanners know it,
// the id finds its row, and the secret is 130 random bits, which is why a plain
// hash protects it.
const (
	prefix  = "parley_"
	idBytes = 8
	// SecretLength is how many of a token's last characters are its secret.
	SecretLength = 26
)

// NewID returns 16 random hex digits.
func NewID() string {
	id := make([]byte, idBytes)
	rand.Read(id)
	return hex.EncodeToString(id)
}

// NewToken returns a token for the row id.
func NewToken(id string) string { return prefix + id + "_" + rand.Text() }

// IDOf returns "" for text that is not shaped like a token.
func IDOf(token string) string {
	rest, ours := strings.CutPrefix(token, prefix)
	id, secret, _ := strings.Cut(rest, "_")
	if !ours || len(id) != 2*idBytes || len(secret) < SecretLength {
		return ""
	}
	return id
}

// Hash is what is stored of a secret.
func Hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// Matches reports whether hash is secret's.
func Matches(hash []byte, secret string) bool {
	return subtle.ConstantTimeCompare(hash, Hash(secret)) == 1
}
