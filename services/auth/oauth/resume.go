package oauth

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

// A code lasts long enough to be pasted into a terminal.
const codeFor = 5 * time.Minute

func ended() error {
	return fail("invalid_request", "it has ended, or another browser began it; if the application is not connected, start again from there")
}

// resume takes the browser that began a request back to the client, once it is
// decided. Nobody else is ever given the code, not even whoever allowed it.
func (s *Server) resume(_ http.ResponseWriter, r *http.Request) (string, error) {
	id := r.URL.Query().Get(oauthwire.RequestParameter)
	row, err := s.consents.get(r.Context(), id)
	if err != nil {
		return "", err
	}
	request := row.Value
	if cookie, err := r.Cookie(oauthwire.Cookie(id)); err != nil || !tokenstore.Matches(request.GetBrowser(), cookie.Value) {
		return "", ended()
	}
	switch request.GetConsent().GetState() {
	case waiting:
		return oauthwire.ConsentURL(id), nil
	case allowed:
		code, err := s.issueCode(r.Context(), request)
		return answer(request, url.Values{"code": {code}}), err
	}
	return refusal(request, fail("access_denied", "an administrator declined the request")), nil
}

// issueCode begins the sign-in that has the request's id. A browser that lost
// the answer gets a new code in place of the unspent one.
func (s *Server) issueCode(ctx context.Context, request *authv1.StoredConsent) (string, error) {
	c, now := request.GetConsent(), s.now()
	row, err := s.tokens.Get(ctx, c.GetId())
	if err != nil {
		return "", err
	}
	if row.Revision > 0 && !isUnspent(row.Value) {
		return "", ended()
	}
	code := tokenstore.NewToken(c.GetId())
	_, err = s.tokens.Put(ctx, c.GetId(), &authv1.StoredToken{
		Token: &authv1.Token{
			Id: c.GetId(), Kind: authv1.TokenKind_TOKEN_KIND_OAUTH_REFRESH, Label: tokenstore.Label(c.GetClient().GetName(), c.GetId()),
			ClientId: c.GetClient().GetId(), Reach: request.GetGranted(), Resource: c.GetResource(),
			Created: timestamppb.New(now), Expires: timestamppb.New(now.Add(codeFor)),
		},
		Grant: &authv1.Grant{Code: tokenstore.Hash(code), CodeChallenge: request.GetCodeChallenge(), RedirectUri: c.GetRedirectUri(), Asked: c.GetAsked()},
	}, row.Revision)
	if errors.Is(err, bus.ErrConflict) {
		return s.issueCode(ctx, request)
	}
	return code, err
}

func isUnspent(row *authv1.StoredToken) bool {
	return row.GetGrant() != nil && row.GetGrant().GetFamily() == nil
}
