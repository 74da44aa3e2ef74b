// Package oauthwire is what the doors, the authorization server and the consent
// page agree on: addresses, scopes and resources.
package oauthwire

import "github.com/parley-agents/parley/pkg/config"

// The authorization server's addresses.
const (
	MetadataPath  = "/.well-known/oauth-authorization-server"
	AuthorizePath = "/oauth/authorize"
	TokenPath     = "/oauth/token"
	RegisterPath  = "/oauth/register"
	RevokePath    = "/oauth/revoke"
	ConsentPath   = "/oauth/consent"
	ResumePath    = "/oauth/resume"
)

// RequestParameter holds a request's id at ConsentPath and ResumePath.
const RequestParameter = "request"

// ConsentURL is the page on which a request is decided, or waited for.
func ConsentURL(id string) string { return ConsentPath + "?" + RequestParameter + "=" + id }

// ResumeURL takes the browser that began a request back to its client.
func ResumeURL(id string) string { return ResumePath + "?" + RequestParameter + "=" + id }

// Cookie names the cookie by which the browser that began a request is known.
func Cookie(id string) string { return "parley_oauth_" + id }

// Served reports whether the deployment's own authorization server answers.
func Served(cfg *config.Config) bool {
	access := &cfg.Deployment.ExternalAccess
	return access.OAuth.Enabled && (access.MCP.Enabled || access.A2A.Enabled)
}

// Issuers lists the authorization servers whose tokens the doors take. Most
// clients try only the first.
func Issuers(cfg *config.Config, publicURL string) (issuers []string) {
	if Served(cfg) {
		issuers = append(issuers, publicURL)
	}
	if issuer := cfg.Deployment.ExternalAccess.JWT.Issuer; issuer != "" {
		issuers = append(issuers, issuer)
	}
	return issuers
}
