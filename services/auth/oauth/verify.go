package oauth

import (
	"cmp"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

// Verify returns who is calling, if the request's token is one of a sign-in's
// access tokens, and is bound to what is called.
func (s *Server) Verify(signIn *authv1.StoredToken, req *authv1.VerifyRequest) (*callerv1.Caller, error) {
	i := indexOfAccess(signIn, req.GetToken())
	if i < 0 {
		return nil, tokenstore.ErrUnknown
	}
	access := signIn.GetGrant().GetAccessTokens()[i]
	if req.GetResource() == "" || !oauthwire.Covers(access.GetResource(), req.GetResource()) {
		return nil, status.Error(codes.Unauthenticated, "the token was issued for another resource")
	}
	if err := cmp.Or(s.Recheck(signIn), tokenstore.CheckLive(access, s.now())); err != nil {
		return nil, err
	}
	who := tokenstore.Caller(signIn.GetToken())
	who.Reach = access.GetReach()
	return who, nil
}

// Recheck holds as long as a sign-in can be refreshed, so a turn outlasts the
// access token that began it.
func (s *Server) Recheck(signIn *authv1.StoredToken) error {
	if !s.settings().Enabled {
		return status.Error(codes.Unauthenticated, "signing in with OAuth is switched off")
	}
	return tokenstore.CheckLive(signIn.GetToken(), s.now())
}

func indexOfAccess(signIn *authv1.StoredToken, token string) int {
	return slices.IndexFunc(signIn.GetGrant().GetAccessTokens(), func(a *authv1.AccessToken) bool { return tokenstore.Matches(a.GetHash(), token) })
}
