package signintest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"
)

// Claims are a token's.
type Claims map[string]any

// Provider is an identity provider with one key at a time. URL is its issuer, and serves its keys.
type Provider struct {
	URL string
	// Fetches counts the requests for its keys, which fail while Down is set.
	Fetches atomic.Int32
	Down    atomic.Bool
	key     atomic.Pointer[jose.JSONWebKey]
	t       testing.TB
}

// NewProvider serves until the test ends.
func NewProvider(t testing.TB) *Provider {
	p := &Provider{t: t}
	p.Rotate()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if p.Fetches.Add(1); p.Down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		_ = json.MarshalWrite(w, map[string][]any{"keys": {map[string]string{"kty": "not yet invented"}, p.Key().Public()}})
	}))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// NewKey returns a signing key that no provider has.
func NewKey() *jose.JSONWebKey {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // the system's randomness does not fail
	return &jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: string(jose.ES256)}
}

// Key is the present one.
func (p *Provider) Key() *jose.JSONWebKey { return p.key.Load() }

// Rotate replaces the key.
func (p *Provider) Rotate() { p.key.Store(NewKey()) }

// Token is good for a day, for every agent at audience, but for changes. A nil value removes.
func (p *Provider) Token(audience string, changes Claims) string {
	return p.SignedBy(p.Key(), audience, changes)
}

// SignedBy is Token with any key.
func (p *Provider) SignedBy(key *jose.JSONWebKey, audience string, changes Claims) string {
	p.t.Helper()
	claims := map[string]any{"iss": p.URL, "aud": audience, "sub": "support-lead", "scope": "openid agents:*", "exp": time.Now().Add(24 * time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, nil)
	if err != nil {
		p.t.Fatal(err)
	}
	token, err := jwt.Signed(signer).Claims(claims).Serialize()
	if err != nil {
		p.t.Fatal(err)
	}
	return token
}
