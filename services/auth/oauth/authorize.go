package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

const maxState, maxScope = 4096, 2048

// authorize begins a request (RFC 6749 §4.1.1), and sends the browser to the consent page.
func (s *Server) authorize(w http.ResponseWriter, r *http.Request) (string, error) {
	params, origin := r.URL.Query(), webrelay.From(r)
	if err := cmp.Or(s.requests.admit(r), checkOnce(params)); err != nil {
		return "", err
	}
	client, err := s.describe(r.Context(), params.Get("client_id"))
	if err != nil {
		return "", err
	}
	redirect, err := redirectOf(client, params.Get("redirect_uri"))
	if err != nil {
		return "", err
	}
	browser := rand.Text()
	request := &authv1.StoredConsent{
		Consent: &authv1.Consent{Client: client, RedirectUri: redirect, ClientIp: origin.GetClientIp()},
		Browser: tokenstore.Hash(browser), State: []byte(params.Get("state")), CodeChallenge: params.Get("code_challenge"), Issuer: origin.GetPublicUrl(),
	}
	if err := s.readWishes(request, params); err != nil {
		return turnBack(request, err)
	}
	if err := s.consents.add(r.Context(), request); err != nil {
		return "", err
	}
	setCookie(w, r, request.GetConsent().GetId(), browser)
	return oauthwire.ConsentURL(request.GetConsent().GetId()), nil
}

func (s *Server) describe(ctx context.Context, id string) (*authv1.Client, error) {
	if isDocument(id) {
		return s.documents.client(ctx, id)
	}
	stored, err := s.clients.get(ctx, id)
	if err == nil && stored == nil {
		err = fail("invalid_client", "this application is not registered here, or no longer; clear its sign-in and connect it again")
	}
	return stored.GetClient(), err
}

// turnBack tells the client of an error only where that cannot make Parley a
// stranger's redirector (RFC 9700 §4.11.2).
func turnBack(request *authv1.StoredConsent, err error) (string, error) {
	f, isFailure := errors.AsType[*failure](err)
	to, _ := url.Parse(request.GetConsent().GetRedirectUri()) // redirectOf has read it
	if isFailure && len(request.GetState()) <= maxState && (isLoopback(to) || request.GetConsent().GetClient().GetAllowed() != nil) {
		return refusal(request, f), nil
	}
	return "", err
}

func (s *Server) readWishes(request *authv1.StoredConsent, params url.Values) (err error) {
	if err := checkWishes(params); err != nil {
		return err
	}
	c := request.GetConsent()
	if c.Resource, err = resourceOf(params, request.GetIssuer()); err != nil {
		return err
	}
	agent := oauthwire.AgentOf(c.GetResource())
	if agent != "" && s.deps.Config.Current().Published("a2a", agent) == nil {
		return fail("invalid_target", "no agent is published at this resource")
	}
	if c.Asked = reachOf(params); oauthwire.Empty(c.GetAsked()) {
		c.Asked = &callerv1.Reach{AllAgents: true}
		if agent != "" {
			c.Asked = &callerv1.Reach{Agents: []string{agent}}
		}
	}
	return nil
}

func checkWishes(params url.Values) error {
	challenge, err := base64.RawURLEncoding.DecodeString(params.Get("code_challenge"))
	switch scope := params.Get("scope"); {
	case params.Get("response_type") != "code":
		return fail("unsupported_response_type", "response_type must be code")
	case cmp.Or(params.Get("response_mode"), "query") != "query":
		return fail("invalid_request", "response_mode must be query")
	case params.Get("code_challenge_method") != "S256" || err != nil || len(challenge) != 32:
		return fail("invalid_request", "PKCE is required: send a code_challenge, with code_challenge_method S256")
	case len(params.Get("state")) > maxState:
		return fail("invalid_request", "state is longer than %d bytes", maxState)
	case len(scope) > maxScope || scope != describable(scope):
		return fail("invalid_scope", "scope must be plain ASCII, of at most %d bytes", maxScope)
	}
	return nil
}

func reachOf(params url.Values) *callerv1.Reach {
	return oauthwire.Reach(strings.Fields(params.Get("scope")))
}

// resourceOf returns the one resource that params name, and every door if they name none.
func resourceOf(params url.Values, publicURL string) (string, error) {
	named := oauthwire.EveryDoor
	for i, address := range params["resource"] {
		resource, ours := oauthwire.Resource(publicURL, cmp.Or(address, publicURL))
		if !ours || i > 0 && resource != named {
			return "", fail("invalid_target", "resource must be one address under %s: the MCP endpoint, or an agent's A2A endpoint", publicURL)
		}
		named = resource
	}
	return named, nil
}

func setCookie(w http.ResponseWriter, r *http.Request, id, value string) {
	http.SetCookie(w, &http.Cookie{
		Name: oauthwire.Cookie(id), Value: value, Path: "/oauth/", MaxAge: int(waitFor.Seconds()),
		HttpOnly: true, Secure: webrelay.From(r).GetSecure(), SameSite: http.SameSiteLaxMode,
	})
}
