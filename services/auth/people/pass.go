package people

import (
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

// A cookie, like a login link's secret, is "<row's key>_<secret>". The secret
// is 130 random bits, which is why a plain hash protects it.

// passKind is the terms of sessions, or of login links.
type passKind struct {
	life time.Duration
	// most is how many a person has at once. One more ends the oldest.
	most int
}

// issue returns passes with a new one, which comes first, and the new one's secret.
func (k passKind) issue(passes []*authv1.Pass, key string, now time.Time) ([]*authv1.Pass, string) {
	secret := key + "_" + rand.Text()
	pass := &authv1.Pass{
		Hash: tokenstore.Hash(secret), Session: &authv1.Session{Created: timestamppb.New(now), Expires: timestamppb.New(now.Add(k.life))},
	}
	passes = slices.Insert(unexpired(passes, now), 0, pass)
	return passes[:min(len(passes), k.most)], secret
}

func unexpired(passes []*authv1.Pass, now time.Time) []*authv1.Pass {
	return slices.DeleteFunc(slices.Clone(passes), func(p *authv1.Pass) bool { return !now.Before(p.GetSession().GetExpires().AsTime()) })
}

// findPass returns nil unless secret opens a pass that is still good.
func findPass(passes []*authv1.Pass, secret string, now time.Time) *authv1.Pass {
	for _, pass := range unexpired(passes, now) {
		if tokenstore.Matches(pass.GetHash(), secret) {
			return pass
		}
	}
	return nil
}

func keyOfSecret(secret string) string {
	key, _, _ := strings.Cut(secret, "_")
	return key
}
