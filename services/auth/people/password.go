package people

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	minPassword = 10
	maxPassword = 256

	// The costs are OWASP's for argon2id. A stored hash names its own.
	memoryKiB = 19 << 10
	rounds    = 2
	keyBytes  = 32
	// phcFormat is a stored hash up to its last part, the key.
	phcFormat = "$argon2id$v=19$m=%d,t=%d,p=1$%s"

	hashesAtOnce  = 2
	hashesWaiting = 64
)

func checkPassword(password string) error {
	if n := utf8.RuneCountInString(password); n < minPassword || n > maxPassword {
		return status.Errorf(codes.InvalidArgument, "a password has %d to %d characters, and this one has %d", minPassword, maxPassword, n)
	}
	return nil
}

// recipe is all that goes into a hash but the password.
type recipe struct {
	memory, passes uint32
	salt           []byte
}

func newRecipe() recipe {
	salt := make([]byte, 16)
	rand.Read(salt)
	return recipe{memoryKiB, rounds, salt}
}

func recipeOf(hash string) (r recipe, err error) {
	var rest string
	if _, err = fmt.Sscanf(hash, phcFormat, &r.memory, &r.passes, &rest); err == nil {
		salt, _, _ := strings.Cut(rest, "$")
		r.salt, err = base64.RawStdEncoding.DecodeString(salt)
	}
	return r, err
}

// hasher bounds the memory and the cores that passwords take.
type hasher struct{ admitted, running chan struct{} }

func newHasher() hasher {
	return hasher{make(chan struct{}, hashesAtOnce+hashesWaiting), make(chan struct{}, hashesAtOnce)}
}

func (h hasher) hash(ctx context.Context, password string) (string, error) {
	return h.derive(ctx, newRecipe(), password)
}

// verify fails with errWrong. It takes as long when there is no hash, so the
// time does not tell who has an account.
func (h hasher) verify(ctx context.Context, hash, password string) error {
	if checkPassword(password) != nil {
		return errWrong
	}
	r, err := recipeOf(hash)
	if err != nil {
		r = newRecipe()
	}
	derived, err := h.derive(ctx, r, password)
	if err == nil && subtle.ConstantTimeCompare([]byte(derived), []byte(hash)) != 1 {
		err = errWrong
	}
	return err
}

func (h hasher) derive(ctx context.Context, r recipe, password string) (string, error) {
	select {
	case h.admitted <- struct{}{}:
		defer func() { <-h.admitted }()
	default:
		return "", status.Error(codes.ResourceExhausted, "too many people are signing in just now; try again in a moment")
	}
	select {
	case h.running <- struct{}{}:
		defer func() { <-h.running }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	// Keyboards spell one accented letter in several ways.
	key := argon2.IDKey([]byte(norm.NFC.String(password)), r.salt, r.passes, r.memory, 1, keyBytes)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(phcFormat, r.memory, r.passes, encode(r.salt)+"$"+encode(key)), nil
}
