// Package door is what the public doors share: who may come in, how often, with
// how much, and for how long. A door itself only speaks its protocol.
package door

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

// MetadataPath is put before a resource's path to find how to sign in to it.
const MetadataPath = "/.well-known/oauth-protected-resource"

// ErrWithdrawn ends a held call whose caller no longer reaches what it called.
var ErrWithdrawn = errors.New("it is no longer published")

// Porch stands before every door.
type Porch struct {
	*Site
	tokens *Tokens
	limits *limits
	log    hclog.Logger
}

// NewPorch has one set of limits for all doors.
func NewPorch(deps service.Deps, site *Site, tokens *Tokens) *Porch {
	return &Porch{Site: site, tokens: tokens, limits: newLimits(), log: deps.Log}
}

// Refusal is an answer in plain HTTP, given before any protocol is spoken.
type Refusal struct {
	Status     int
	Text       string
	RetryAfter time.Duration
}

// Write sends the refusal.
func (r *Refusal) Write(w http.ResponseWriter) {
	if r.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int((r.RetryAfter+time.Second-1)/time.Second)))
	}
	http.Error(w, r.Text, r.Status)
}

// Visit is one admitted request. End it with Leave.
type Visit struct {
	Caller *callerv1.Caller
	// Leave gives back the caller's place among its concurrent calls.
	Leave func()

	porch *Porch
	w     http.ResponseWriter
	r     *http.Request
	// path is the door as the caller spelt it, and resource as tokens are bound to it.
	path, resource string
}

// Public checks a request that needs no token. If it returns false, it has answered.
func (p *Porch) Public(w http.ResponseWriter, r *http.Request) bool {
	refusal := p.check(r)
	if refusal != nil {
		refusal.Write(w)
		return false
	}
	return !share(w, r)
}

// Admit checks a request's host, token and limits, for the door "mcp" or "a2a".
// path is the door's, whose metadata a 401 points to. If it returns nil, it has
// answered.
func (p *Porch) Admit(w http.ResponseWriter, r *http.Request, door, path string) *Visit {
	if !p.Public(w, r) {
		return nil
	}
	v := &Visit{porch: p, w: w, r: r, path: path}
	v.resource, _ = oauthwire.ResourceAt(path)
	var err error
	if v.Caller, err = v.verify(r.Context(), door); err != nil {
		v.Refuse(err)
		return nil
	}
	var refusal *Refusal
	if v.Leave, refusal = p.limits.enter(v.Caller.GetPrincipal(), p.Config.Current().Deployment.ExternalAccess.RateLimit); refusal != nil {
		refusal.Write(w)
		return nil
	}
	return v
}

func (v *Visit) verify(ctx context.Context, door string) (*callerv1.Caller, error) {
	who, err := v.porch.tokens.CallerAt(ctx, v.r.Header.Get("Authorization"), door, v.porch.PublicURL(), v.resource)
	if err == nil && !caller.IsOutside(who) {
		err = status.Error(codes.Unauthenticated, "the owner's token is not for the doors")
	}
	return who, err
}

// Refuse answers 401 for a credential's failure. Any other error is Parley's
// own: it is logged, and the caller is told only to try again.
func (v *Visit) Refuse(err error) {
	if status.Code(err) != codes.Unauthenticated {
		v.porch.log.Warn("a call was refused", "error", err)
		(&Refusal{Status: http.StatusServiceUnavailable, Text: "Parley cannot take this call now. Try again shortly.", RetryAfter: 5 * time.Second}).Write(v.w)
		return
	}
	challenge, text := v.Challenge(), "A bearer token is needed."
	if !errors.Is(err, errNoToken) {
		challenge, text = challenge+`, error="invalid_token"`, "The token will not do: "+rpc.Message(err)+"."
	}
	if len(oauthwire.Issuers(v.porch.Config.Current(), v.porch.PublicURL())) > 0 {
		text += " A client that speaks OAuth signs in for one."
	}
	v.w.Header().Set("WWW-Authenticate", challenge)
	(&Refusal{Status: http.StatusUnauthorized, Text: text + " The owner makes one with `parley tokens mint`."}).Write(v.w)
}

// Hold returns a context for a call that may take long. It ends when the caller
// leaves; when its token ends, with that error as the cause; and when reaches
// turns false, with ErrWithdrawn.
func (v *Visit) Hold(reaches func(*config.Config, *callerv1.Caller) bool) (context.Context, context.CancelFunc) {
	ctx, end := context.WithCancelCause(v.r.Context())
	var recheck func()
	recheck = func() {
		if ctx.Err() != nil {
			return
		}
		switch who, err := v.verify(ctx, v.Caller.GetDoor()); {
		case status.Code(err) == codes.Unauthenticated:
			end(err)
		case err == nil && !reaches(v.porch.Config.Current(), who):
			end(ErrWithdrawn)
		default:
			time.AfterFunc(trustFor/2, recheck)
		}
	}
	first := time.AfterFunc(trustFor/2, recheck)
	return ctx, func() {
		first.Stop()
		end(nil)
	}
}

// HoldFor is how long a caller that does not stream is held.
func (p *Porch) HoldFor() time.Duration {
	return time.Duration(p.Config.Current().Deployment.ExternalAccess.HoldSeconds * float64(time.Second))
}

// Reaches reports whether who may use an agent through its door.
func Reaches(cfg *config.Config, who *callerv1.Caller, agent string) bool {
	return caller.Names(who, agent) && cfg.Published(who.GetDoor(), agent) != nil
}
