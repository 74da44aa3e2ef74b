package oauth

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/auditlog"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

const maxRedirects = 10

// profile is what a client says of itself (RFC 7591 §2), as far as Parley uses it.
type profile struct {
	ID            string   `json:"client_id"`
	Name          string   `json:"client_name"`
	RedirectURIs  []string `json:"redirect_uris"`
	AuthMethod    string   `json:"token_endpoint_auth_method"`
	AuthMethods   []string `json:"token_endpoint_auth_methods_supported,omitempty"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
}

func (p *profile) check() error {
	switch {
	case len(p.RedirectURIs) == 0 || len(p.RedirectURIs) > maxRedirects:
		return fail("invalid_redirect_uri", "give from 1 to %d redirect_uris", maxRedirects)
	case len(p.GrantTypes) > 0 && !slices.Contains(p.GrantTypes, grantCode), len(p.ResponseTypes) > 0 && !slices.Contains(p.ResponseTypes, "code"):
		return fail("invalid_client_metadata", "the only way to sign in is the grant type authorization_code, with the response type code")
	}
	for _, address := range p.RedirectURIs {
		if err := checkRedirect(address); err != nil {
			return fail("invalid_redirect_uri", "the redirect %.100q %v", address, err)
		}
	}
	return nil
}

// registration is the answer of RFC 7591 §3.2.1.
type registration struct {
	Profile       profile `json:",embed"`
	IssuedAt      int64   `json:"client_id_issued_at"`
	Secret        string  `json:"client_secret,omitempty"`
	SecretExpires *int64  `json:"client_secret_expires_at,omitzero"`
}

func (s *Server) register(r *http.Request) (*registration, error) {
	if !s.settings().DynamicRegistration {
		return nil, fail("access_denied", "this deployment registers no clients; use a client ID metadata document").with(http.StatusNotFound)
	}
	reg, err := readRegistration(r)
	if err == nil {
		err = s.registrations.admit(r)
	}
	if err != nil {
		return nil, err
	}
	now, from := s.now(), webrelay.From(r).GetClientIp()
	stored, err := s.clients.unused.add(r.Context(), func(id string) *authv1.StoredClient {
		return &authv1.StoredClient{Secret: tokenstore.Hash(reg.Secret), ClientIp: from, Client: &authv1.Client{
			Id: id, Name: reg.Profile.Name, RedirectUris: reg.Profile.RedirectURIs, Confidential: reg.Secret != "",
			Created: timestamppb.New(now), Expires: timestamppb.New(now.Add(unusedFor)),
		}}
	})
	if err != nil {
		return nil, err
	}
	reg.Profile.ID, reg.IssuedAt = stored.GetClient().GetId(), now.Unix()
	return reg, s.deps.Audit.Write(r.Context(), auditlog.Record{
		Action: "client.register", Target: reg.Profile.ID, Detail: reg.Profile.Name + ", from " + from,
	})
}

// readRegistration returns what a client gets for what it wished, but for its id.
func readRegistration(r *http.Request) (*registration, error) {
	var wish profile
	if err := json.UnmarshalRead(r.Body, &wish); err != nil {
		return nil, fail("invalid_client_metadata", "send a JSON object of at most %d KiB: %.200v", maxBody>>10, err)
	}
	method := cmp.Or(wish.AuthMethod, authBasic)
	if !slices.Contains(authMethods(), method) {
		return nil, fail("invalid_client_metadata", "token_endpoint_auth_method must be one of %q", authMethods())
	}
	reg := &registration{Profile: profile{
		Name: tokenstore.Name(wish.Name), RedirectURIs: wish.RedirectURIs, AuthMethod: method,
		GrantTypes: []string{grantCode, grantRefresh}, ResponseTypes: []string{"code"},
	}}
	if method != authNone {
		reg.Secret, reg.SecretExpires = rand.Text(), new(int64)
	}
	return reg, wish.check()
}
