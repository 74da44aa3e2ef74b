package oauth

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/config"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

// errReplayed says that two parties hold a secret that was made for one.
var errReplayed = errors.New("a spent secret came again")

// exchange is one request to the token endpoint, by a client that is authenticated.
type exchange struct {
	params   url.Values
	client   string
	resource string
	settings config.OAuthServer
	now      time.Time
}

// issued is the answer of RFC 6749 §5.1.
type issued struct {
	AccessToken  string `json:"access_token"`
	Type         string `json:"token_type"`
	ExpiresIn    int64  `json:"expires_in"`
	RefreshToken string `json:"refresh_token"`
	Scope        string `json:"scope"`
}

func (s *Server) token(r *http.Request) (*issued, error) {
	params, client, err := s.authenticate(r)
	if err != nil {
		return nil, err
	}
	x := &exchange{params: params, client: client, settings: s.settings(), now: s.now()}
	if x.resource, err = resourceOf(params, webrelay.From(r).GetPublicUrl()); err != nil {
		return nil, err
	}
	switch params.Get("grant_type") {
	case grantCode:
		return s.spend(r.Context(), x, "code", "token.issue", x.redeem)
	case grantRefresh:
		return s.spend(r.Context(), x, "refresh_token", "token.refresh", x.refresh)
	case "":
		return nil, fail("invalid_request", "grant_type is missing")
	}
	return nil, fail("unsupported_grant_type", "grant_type must be %s or %s", grantCode, grantRefresh)
}

// authenticate reads a request's form, and returns the id of the client that sent it.
func (s *Server) authenticate(r *http.Request) (params url.Values, id string, err error) {
	if params, err = form(r); err != nil {
		return nil, "", err
	}
	id, secret := params.Get("client_id"), params.Get("client_secret")
	if user, password, ok := r.BasicAuth(); ok {
		if user, _ = url.QueryUnescape(user); id != "" && id != user { // a secret has nothing to escape
			return nil, "", fail("invalid_request", "client_id and the Authorization header name different clients")
		}
		id, secret = user, password
	}
	client, err := s.clients.get(r.Context(), id)
	if err == nil && (client == nil || client.GetClient().GetConfidential() && !tokenstore.Matches(client.GetSecret(), secret)) {
		err = fail("invalid_client", "the client is unknown, or its secret is wrong").with(http.StatusUnauthorized)
	}
	return params, id, err
}

// spend trades the secret in the parameter name for tokens. trade changes the
// sign-in's row, and runs again if another replica changed it first.
func (s *Server) spend(ctx context.Context, x *exchange, name, action string, trade func(*authv1.StoredToken, string) (*issued, error)) (tokens *issued, err error) {
	secret := x.params.Get(name)
	if secret == "" {
		return nil, fail("invalid_request", "%s is missing", name)
	}
	id := tokenstore.IDOf(secret)
	row, err := s.tokens.Update(ctx, id, func(signIn *authv1.StoredToken) (_ *authv1.StoredToken, err error) {
		if signIn.GetToken().GetClientId() != x.client || tokenstore.CheckLive(signIn.GetToken(), x.now) != nil {
			return nil, deadGrant()
		}
		tokens, err = trade(signIn, secret)
		return signIn, err
	})
	if errors.Is(err, errReplayed) {
		// Whoever replays must not save the sign-in by hanging up.
		if err = s.end(context.WithoutCancel(ctx), id, "its "+strings.ReplaceAll(name, "_", " ")+" was used again"); err == nil {
			err = fail("invalid_grant", "this %s was used before, so the sign-in is revoked; sign in again", name)
		}
	}
	if err != nil {
		return nil, err
	}
	return tokens, s.record(ctx, row.Value.GetToken(), action, "")
}

func deadGrant() error {
	return fail("invalid_grant", "it is unknown, expired, revoked or another client's; sign in again")
}

// record audits what a sign-in's own client did.
func (s *Server) record(ctx context.Context, token *authv1.Token, action, detail string) error {
	who := tokenstore.Caller(token)
	who.Door = "oauth"
	r := auditlog.By(who, action, token.GetId())
	r.Detail, r.Arguments = detail, tokenstore.Terms(token)
	return s.deps.Audit.Write(ctx, r)
}
