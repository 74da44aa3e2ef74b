package auth

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/auditlog"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

// CheckToken refuses the terms that MintToken would, and returns the token's lifetime.
func (s *Service) CheckToken(req *authv1.MintTokenRequest) (time.Duration, error) {
	cfg := s.deps.Config.Current()
	ttl, err := lifetime(cfg, req.GetTtl())
	return ttl, cmp.Or(checkLabel(req.GetLabel()), checkReach(cfg, req.GetReach()), err)
}

func (s *Service) MintToken(ctx context.Context, req *authv1.MintTokenRequest) (*authv1.MintTokenResponse, error) {
	ttl, err := s.CheckToken(req)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	token := &authv1.Token{
		Id: tokenstore.NewID(), Label: req.GetLabel(), Reach: req.GetReach(), Created: timestamppb.New(now), Expires: timestamppb.New(now.Add(ttl)),
	}
	if err := s.record(ctx, req.GetCaller(), "token.mint", token); err != nil {
		return nil, err
	}
	secret := tokenstore.NewToken(token.GetId())
	if _, err := s.tokens.Put(ctx, token.GetId(), &authv1.StoredToken{Token: token, Hash: tokenstore.Hash(secret)}, 0); err != nil {
		return nil, err
	}
	return &authv1.MintTokenResponse{Token: token, Secret: secret}, nil
}

func (s *Service) ListTokens(ctx context.Context, req *authv1.ListTokensRequest) (*authv1.ListTokensResponse, error) {
	lists := []string{tokenstore.Listed}
	if agent := req.GetAgent(); agent != "" {
		lists = []string{tokenstore.OfAgent(agent), tokenstore.OfAllAgents}
	}
	rows, next, err := s.tokens.Page(ctx, req.GetPageSize(), req.GetPageToken(), lists...)
	resp := &authv1.ListTokensResponse{NextPageToken: next}
	for _, row := range rows {
		resp.Tokens = append(resp.Tokens, tokenstore.Shown(row.Value)...)
	}
	return resp, err
}

func (s *Service) RevokeToken(ctx context.Context, req *authv1.RevokeTokenRequest) (*authv1.RevokeTokenResponse, error) {
	// Whoever finds a leaked token has the token, and not its id.
	row, err := s.tokens.Get(ctx, cmp.Or(tokenstore.IDOf(req.GetId()), tokenstore.RowOf(req.GetId())))
	if err != nil {
		return nil, err
	}
	if row.Value == nil {
		return nil, status.Error(codes.NotFound, "no token has this id; `parley tokens list` shows the ids")
	}
	if err := s.record(ctx, req.GetCaller(), "token.revoke", row.Value.GetToken()); err != nil {
		return nil, err
	}
	_, err = s.tokens.Update(ctx, row.Key, func(*authv1.StoredToken) (*authv1.StoredToken, error) { return nil, nil })
	return &authv1.RevokeTokenResponse{}, err
}

func (s *Service) record(ctx context.Context, by *callerv1.Caller, action string, token *authv1.Token) error {
	r := auditlog.By(by, action, token.GetId())
	r.Arguments = tokenstore.Terms(token)
	return s.deps.Audit.Write(ctx, r)
}
