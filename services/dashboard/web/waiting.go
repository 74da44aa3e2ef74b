package web

import (
	"context"
	"time"

	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

// No page waits longer than this for the navigation's count.
const countPatience = 500 * time.Millisecond

// counter counts what waits for a person: calls, and OAuth clients that ask for access.
type counter struct {
	approvals registryv1.ApprovalServiceClient
	oauth     authv1.OAuthServiceClient
}

func newCounter(node rpc.Node) counter {
	return counter{registryv1.NewApprovalServiceClient(node.Conn(rpc.Registry)), authv1.NewOAuthServiceClient(node.Conn(rpc.Auth))}
}

// count returns -1 if the registry does not answer, since a page is of use without it.
func (c counter) count(ctx context.Context, who *callerv1.Caller) int {
	ctx, cancel := context.WithTimeout(ctx, countPatience)
	defer cancel()
	var consents *authv1.ListConsentsResponse
	if caller.IsAdmin(who) {
		consents, _ = c.oauth.ListConsents(ctx, &authv1.ListConsentsRequest{Caller: who})
	}
	calls, err := c.approvals.CountApprovals(ctx, &registryv1.CountApprovalsRequest{Caller: who})
	if err != nil {
		return -1
	}
	return int(calls.GetTotal()) + len(consents.GetConsents())
}
