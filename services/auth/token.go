package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// A token is "parley_<id>_<secret>". The prefix lets secret scanners know it,
// the id finds its row, and the secret is 130 random bits, which is why a plain
// hash protects it.
const (
	tokenPrefix  = "parley_"
	idBytes      = 8
	secretLength = 26
)

func newID() string {
	id := make([]byte, idBytes)
	rand.Read(id)
	return hex.EncodeToString(id)
}

func newToken(id string) string { return tokenPrefix + id + "_" + rand.Text() }

// idOf returns "" for text that is not shaped like a token.
func idOf(token string) string {
	rest, ours := strings.CutPrefix(token, tokenPrefix)
	id, secret, _ := strings.Cut(rest, "_")
	if !ours || len(id) != 2*idBytes || len(secret) < secretLength {
		return ""
	}
	return id
}

func hashOf(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}
