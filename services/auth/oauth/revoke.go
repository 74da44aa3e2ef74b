package oauth

import (
	"context"
	"errors"
	"net/http"
	"slices"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

// errUnchanged leaves a row as it is.
var errUnchanged = errors.New("there is nothing to change")

// revoke is RFC 7009. It answers alike for a token that is unknown or another client's.
func (s *Server) revoke(r *http.Request) (done struct{}, err error) {
	params, client, err := s.authenticate(r)
	if err != nil {
		return done, err
	}
	token := params.Get("token")
	if token == "" {
		return done, fail("invalid_request", "token is missing")
	}
	row, err := s.tokens.Get(r.Context(), tokenstore.IDOf(token))
	switch {
	case err != nil, row.Value.GetToken().GetClientId() != client:
		return done, err
	case tokenstore.Matches(row.Value.GetGrant().GetFamily(), familyOf(token)):
		return done, s.end(r.Context(), row.Key, "its client signed out")
	}
	return done, s.dropAccessToken(r.Context(), row.Key, token)
}

func (s *Server) dropAccessToken(ctx context.Context, id, token string) error {
	row, err := s.tokens.Update(ctx, id, func(signIn *authv1.StoredToken) (*authv1.StoredToken, error) {
		i := indexOfAccess(signIn, token)
		if i < 0 {
			return nil, errUnchanged
		}
		signIn.Grant.AccessTokens = slices.Delete(signIn.Grant.AccessTokens, i, i+1)
		return signIn, nil
	})
	if err != nil {
		return unlessUnchanged(err)
	}
	return s.record(ctx, row.Value.GetToken(), "token.revoke", "its client gave up one access token")
}

// end revokes a sign-in. Of all who try at once, the one that did it records why.
func (s *Server) end(ctx context.Context, id, why string) error {
	token, err := s.drop(ctx, id, func(*authv1.Token) bool { return true })
	if token == nil {
		return err
	}
	return s.record(ctx, token, "token.revoke", why)
}

// drop deletes a sign-in if it is there and due, and then returns its token.
func (s *Server) drop(ctx context.Context, id string, due func(*authv1.Token) bool) (token *authv1.Token, err error) {
	_, err = s.tokens.Update(ctx, id, func(signIn *authv1.StoredToken) (*authv1.StoredToken, error) {
		if token = signIn.GetToken(); token == nil || !due(token) {
			return nil, errUnchanged
		}
		return nil, nil
	})
	if err != nil {
		return nil, unlessUnchanged(err)
	}
	return token, nil
}

func unlessUnchanged(err error) error {
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}
