package auth

import (
	"context"
	"crypto/subtle"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

const tokenPrincipal = "token:"

var errUnknown = status.Error(codes.Unauthenticated, "the token is unknown or was revoked")

func (s *Service) Verify(ctx context.Context, req *authv1.VerifyRequest) (*authv1.VerifyResponse, error) {
	row, err := s.tokens.Get(ctx, idOf(req.GetToken()))
	if err != nil {
		return nil, err
	}
	if subtle.ConstantTimeCompare(row.Value.GetHash(), hashOf(req.GetToken())) != 1 {
		return nil, errUnknown
	}
	if row.Value.GetOwner() {
		return &authv1.VerifyResponse{Caller: caller.Owner()}, nil
	}
	token := row.Value.GetToken()
	if err := checkLive(token); err != nil {
		return nil, err
	}
	s.uses.note(token)
	return &authv1.VerifyResponse{Caller: &callerv1.Caller{
		Kind: callerv1.Kind_KIND_OUTSIDE, Principal: tokenPrincipal + token.GetId(), Label: token.GetLabel(), Reach: token.GetReach(),
	}}, nil
}

func (s *Service) Recheck(ctx context.Context, req *authv1.RecheckRequest) (*authv1.RecheckResponse, error) {
	principal := req.GetPrincipal()
	if principal == caller.OwnerPrincipal || strings.HasPrefix(principal, caller.Schedule("").GetPrincipal()) {
		return &authv1.RecheckResponse{}, nil
	}
	if id, isPerson := strings.CutPrefix(principal, caller.UserPrefix); isPerson {
		return &authv1.RecheckResponse{}, s.people.Recheck(ctx, id)
	}
	id, isToken := strings.CutPrefix(principal, tokenPrincipal)
	if !isToken {
		return nil, status.Errorf(codes.Unauthenticated, "%.80q is no principal that Parley knows", principal)
	}
	row, err := s.tokens.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	return &authv1.RecheckResponse{}, checkLive(row.Value.GetToken())
}

func checkLive(token *authv1.Token) error {
	if token.GetExpires() == nil {
		return errUnknown
	}
	if end := token.GetExpires().AsTime(); !time.Now().Before(end) {
		return status.Errorf(codes.Unauthenticated, "the token expired at %s", end.Format(time.RFC3339))
	}
	return nil
}
