package oauth

import (
	"net/http"

	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/webrelay"
)

const (
	grantCode    = "authorization_code"
	grantRefresh = "refresh_token"
	authNone     = "none"
	authBasic    = "client_secret_basic"
	authPost     = "client_secret_post"
)

func authMethods() []string { return []string{authNone, authBasic, authPost} }

// metadata is the document of RFC 8414.
type metadata struct {
	Issuer            string   `json:"issuer"`
	Authorize         string   `json:"authorization_endpoint"`
	Token             string   `json:"token_endpoint"`
	Register          string   `json:"registration_endpoint,omitempty"`
	Revoke            string   `json:"revocation_endpoint"`
	Scopes            []string `json:"scopes_supported"`
	ResponseTypes     []string `json:"response_types_supported"`
	ResponseModes     []string `json:"response_modes_supported"`
	GrantTypes        []string `json:"grant_types_supported"`
	TokenAuthMethods  []string `json:"token_endpoint_auth_methods_supported"`
	RevokeAuthMethods []string `json:"revocation_endpoint_auth_methods_supported"`
	ChallengeMethods  []string `json:"code_challenge_methods_supported"`
	SendsIssuer       bool     `json:"authorization_response_iss_parameter_supported"`
	ReadsDocuments    bool     `json:"client_id_metadata_document_supported"`
}

func (s *Server) metadata(r *http.Request) (metadata, error) {
	site := webrelay.From(r).GetPublicUrl()
	m := metadata{
		Issuer: site, Authorize: site + oauthwire.AuthorizePath, Token: site + oauthwire.TokenPath, Revoke: site + oauthwire.RevokePath,
		Scopes: []string{oauthwire.AllAgents, "offline_access"}, ResponseTypes: []string{"code"}, ResponseModes: []string{"query"},
		GrantTypes: []string{grantCode, grantRefresh}, TokenAuthMethods: authMethods(), RevokeAuthMethods: authMethods(),
		ChallengeMethods: []string{"S256"}, SendsIssuer: true, ReadsDocuments: true,
	}
	if s.settings().DynamicRegistration {
		m.Register = site + oauthwire.RegisterPath
		// Clients prefer a document, which an allow-list would mostly keep out of reach.
		m.ReadsDocuments = len(s.deps.Config.Current().Deployment.EgressAllow) == 0
	}
	return m, nil
}
