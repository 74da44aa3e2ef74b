package auth

import (
	"context"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/services/auth/idp"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

func (s *Service) Verify(ctx context.Context, req *authv1.VerifyRequest) (*authv1.VerifyResponse, error) {
	id := tokenstore.IDOf(req.GetToken())
	if id == "" {
		who, err := s.idp.Verify(ctx, req)
		return &authv1.VerifyResponse{Caller: who}, err
	}
	row, err := s.tokens.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	who, err := s.holder(row.Value, req)
	if err == nil && caller.IsOutside(who) {
		s.uses.note(row.Value.GetToken())
	}
	return &authv1.VerifyResponse{Caller: who}, err
}

func (s *Service) holder(row *authv1.StoredToken, req *authv1.VerifyRequest) (*callerv1.Caller, error) {
	switch {
	case row.GetGrant() != nil:
		return s.oauth.Verify(row, req)
	case !tokenstore.Matches(row.GetHash(), req.GetToken()):
		return nil, tokenstore.ErrUnknown
	case row.GetOwner():
		return caller.Owner(), nil
	}
	return tokenstore.Caller(row.GetToken()), tokenstore.CheckLive(row.GetToken(), time.Now())
}

func (s *Service) Recheck(ctx context.Context, req *authv1.RecheckRequest) (_ *authv1.RecheckResponse, err error) {
	switch principal := req.GetPrincipal(); {
	case principal == caller.OwnerPrincipal, strings.HasPrefix(principal, caller.Schedule("").GetPrincipal()):
	case strings.HasPrefix(principal, caller.UserPrefix):
		err = s.people.RecheckPerson(ctx, req)
	case strings.HasPrefix(principal, idp.PrincipalPrefix):
		err = s.idp.Recheck(principal)
	default:
		err = s.recheckToken(ctx, principal)
	}
	return &authv1.RecheckResponse{}, err
}

func (s *Service) recheckToken(ctx context.Context, principal string) error {
	_, id, _ := strings.Cut(principal, ":")
	row, err := s.tokens.Get(ctx, id)
	switch {
	case err != nil:
		return err
	case row.Value == nil, tokenstore.Principal(row.Value.GetToken()) != principal:
		return status.Errorf(codes.Unauthenticated, "%.80q is unknown or was revoked", principal)
	case row.Value.GetGrant() != nil:
		return s.oauth.Recheck(row.Value)
	}
	return tokenstore.CheckLive(row.Value.GetToken(), time.Now())
}
