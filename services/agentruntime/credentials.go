package agentruntime

import (
	"context"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

const (
	credentialHolds  = 500 * time.Millisecond
	cachedPrincipals = 10_000
)

// credentials stops the turns, the queued ones too, of a token that has been
// revoked, and of a person who was removed or demoted, or has lost the agent.
type credentials struct {
	auth  authv1.AuthServiceClient
	until *lru.Cache[string, time.Time]
}

func newCredentials(deps service.Deps) *credentials {
	until, _ := lru.New[string, time.Time](cachedPrincipals) // fails only for a size below 1
	return &credentials{auth: authv1.NewAuthServiceClient(deps.RPC.Conn(rpc.Auth)), until: until}
}

func (c *credentials) check(ctx context.Context, who *callerv1.Caller, agent string) error {
	switch {
	case caller.IsOutside(who):
		return c.checkOutside(ctx, who)
	case who.GetKind() != callerv1.Kind_KIND_PERSON, who.GetPrincipal() == caller.OwnerPrincipal:
		return nil
	}
	_, err := c.auth.Recheck(ctx, caller.Recheck(who, agent))
	if status.Code(err) == codes.Unauthenticated {
		return errors.New(rpc.Message(err))
	}
	return err
}

func (c *credentials) checkOutside(ctx context.Context, who *callerv1.Caller) error {
	now := time.Now()
	if until, _ := c.until.Get(who.GetPrincipal()); now.Before(until) {
		return nil
	}
	_, err := c.auth.Recheck(ctx, &authv1.RecheckRequest{Principal: who.GetPrincipal()})
	if status.Code(err) == codes.Unauthenticated {
		return errors.New("the caller's credential has expired or was revoked")
	} else if err == nil {
		c.until.Add(who.GetPrincipal(), now.Add(credentialHolds))
	}
	return err
}
