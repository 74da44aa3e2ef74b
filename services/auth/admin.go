package auth

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/auditlog"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

func (s *Service) MintToken(ctx context.Context, req *authv1.MintTokenRequest) (*authv1.MintTokenResponse, error) {
	cfg := s.deps.Config.Current()
	ttl, err := lifetime(cfg, req.GetTtl())
	if err = cmp.Or(checkLabel(req.GetLabel()), checkReach(cfg, req.GetReach()), err); err != nil {
		return nil, err
	}
	now := time.Now()
	token := &authv1.Token{
		Id: newID(), Label: req.GetLabel(), Reach: req.GetReach(), Created: timestamppb.New(now), Expires: timestamppb.New(now.Add(ttl)),
	}
	if err := s.record(ctx, req.GetCaller(), "token.mint", token); err != nil {
		return nil, err
	}
	secret := newToken(token.GetId())
	if _, err := s.tokens.Put(ctx, token.GetId(), &authv1.StoredToken{Token: token, Hash: hashOf(secret)}, 0); err != nil {
		return nil, err
	}
	return &authv1.MintTokenResponse{Token: token, Secret: secret}, nil
}

func (s *Service) ListTokens(ctx context.Context, _ *authv1.ListTokensRequest) (*authv1.ListTokensResponse, error) {
	byID := map[string]*authv1.Token{} // a row that changes meanwhile comes twice
	for row, err := range s.tokens.All(ctx, ">") {
		if err != nil {
			return nil, err
		}
		if !row.Value.GetOwner() {
			byID[row.Key] = row.Value.GetToken()
		}
	}
	return &authv1.ListTokensResponse{Tokens: slices.SortedFunc(maps.Values(byID), func(a, b *authv1.Token) int {
		return a.GetCreated().AsTime().Compare(b.GetCreated().AsTime())
	})}, nil
}

func (s *Service) RevokeToken(ctx context.Context, req *authv1.RevokeTokenRequest) (*authv1.RevokeTokenResponse, error) {
	// Whoever finds a leaked token has the token, and not its id.
	row, err := s.tokens.Get(ctx, cmp.Or(idOf(req.GetId()), req.GetId()))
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

// terms is what the audit trail keeps of a token.
type terms struct {
	Label     string    `json:"label"`
	Agents    []string  `json:"agents,omitempty"`
	AllAgents bool      `json:"all_agents,omitzero"`
	Servers   []string  `json:"servers,omitempty"`
	Expires   time.Time `json:"expires"`
}

func (s *Service) record(ctx context.Context, by *callerv1.Caller, action string, token *authv1.Token) (err error) {
	r, reach := auditlog.By(by, action, token.GetId()), token.GetReach()
	r.Arguments, err = json.Marshal(terms{token.GetLabel(), reach.GetAgents(), reach.GetAllAgents(), reach.GetServers(), token.GetExpires().AsTime()})
	if err != nil {
		return err
	}
	return s.deps.Audit.Write(ctx, r)
}
