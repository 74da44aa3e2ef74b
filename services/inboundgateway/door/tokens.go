package door

import (
	"context"
	"crypto/sha256"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

const (
	// trustFor is how long a verification holds, and so how soon a revocation does.
	trustFor     = 500 * time.Millisecond
	cachedTokens = 10_000
)

var errNoToken = status.Error(codes.Unauthenticated, "a bearer token is needed")

// Tokens makes callers of bearer tokens.
type Tokens struct {
	auth     authv1.AuthServiceClient
	verified *lru.Cache[use, verification]
	flight   singleflight.Group
}

// use is a token's hash, and what it was shown to.
type use struct {
	token               [sha256.Size]byte
	publicURL, resource string
}

type verification struct {
	caller *callerv1.Caller
	until  time.Time
}

// NewTokens asks auth, and remembers its answers for a moment.
func NewTokens(deps service.Deps) *Tokens {
	verified, _ := lru.New[use, verification](cachedTokens) // fails only for a size below 1
	return &Tokens{auth: authv1.NewAuthServiceClient(deps.RPC.Conn(rpc.Auth)), verified: verified}
}

// Caller verifies an Authorization header that came through a door which is no
// OAuth resource, and so takes only the tokens that Parley minted.
func (t *Tokens) Caller(ctx context.Context, header, door string) (*callerv1.Caller, error) {
	return t.CallerAt(ctx, header, door, "", "")
}

// CallerAt verifies an Authorization header that came through door, for the
// resource at a path under publicURL.
func (t *Tokens) CallerAt(ctx context.Context, header, door, publicURL, resource string) (*callerv1.Caller, error) {
	scheme, token, _ := strings.Cut(header, " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return nil, errNoToken
	}
	key := use{sha256.Sum256([]byte(token)), publicURL, resource}
	v, _ := t.verified.Get(key)
	if time.Now().After(v.until) {
		shared, err, _ := t.flight.Do(string(key.token[:])+publicURL+resource, func() (any, error) { return t.verify(ctx, token, key) })
		if err != nil {
			return nil, err
		}
		v = shared.(verification)
	}
	c := proto.CloneOf(v.caller)
	c.Door = door
	return c, nil
}

func (t *Tokens) verify(ctx context.Context, token string, key use) (verification, error) {
	until := time.Now().Add(trustFor)
	resp, err := t.auth.Verify(context.WithoutCancel(ctx),
		&authv1.VerifyRequest{Token: strings.ToValidUTF8(token, "?"), PublicUrl: key.publicURL, Resource: key.resource})
	fresh := verification{caller: resp.GetCaller(), until: until}
	if err == nil {
		t.verified.Add(key, fresh)
	}
	return fresh, err
}
