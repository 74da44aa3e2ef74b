package a2adoor

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/a2awire"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/digest"
	"github.com/parley-agents/parley/pkg/oauthwire"
)

// card is an agent card that parsers of both versions read: each takes its own
// keys and passes over the other's. Neither of the SDK's encodings does that.
type card struct {
	Name         string                          `json:"name"`
	Description  string                          `json:"description"`
	Version      string                          `json:"version"`
	Interfaces   []*a2a.AgentInterface           `json:"supportedInterfaces"`
	Capabilities map[string]bool                 `json:"capabilities"`
	InputModes   []string                        `json:"defaultInputModes"`
	OutputModes  []string                        `json:"defaultOutputModes"`
	Skills       []a2a.AgentSkill                `json:"skills"`
	Schemes      map[string]scheme               `json:"securitySchemes"`
	Requirements a2a.SecurityRequirementsOptions `json:"securityRequirements"`

	LegacyURL          string                     `json:"url"`
	LegacyVersion      string                     `json:"protocolVersion"`
	LegacyTransport    a2a.TransportProtocol      `json:"preferredTransport"`
	LegacyRequirements []a2a.SecurityRequirements `json:"security"`
}

// scheme has its fields twice: flat beside a type for 0.3, and wrapped for 1.0.
type scheme struct {
	Type   string       `json:"type"`
	Flat   schemeFields `json:",embed"`
	HTTP   schemeFields `json:"httpAuthSecurityScheme,omitzero"`
	OAuth2 schemeFields `json:"oauth2SecurityScheme,omitzero"`
	OpenID schemeFields `json:"openIdConnectSecurityScheme,omitzero"`
}

type schemeFields struct {
	Description string          `json:"description"`
	Scheme      string          `json:"scheme,omitzero"`
	Flows       map[string]flow `json:"flows,omitzero"`
	MetadataURL string          `json:"oauth2MetadataUrl,omitzero"`
	OpenIDURL   string          `json:"openIdConnectUrl,omitzero"`
}

type flow struct {
	AuthorizationURL string            `json:"authorizationUrl"`
	TokenURL         string            `json:"tokenUrl"`
	Scopes           map[string]string `json:"scopes"`
	PKCE             bool              `json:"pkceRequired"`
}

func newCard(cfg *config.Config, site string, agent published) card {
	url := site + agent.path()
	schemes, either := security(cfg, site, agent)
	return card{
		Name: agent.name, Description: agent.description, Version: "1.0.0",
		Interfaces: []*a2a.AgentInterface{
			a2a.NewAgentInterface(url, a2a.TransportProtocolJSONRPC),
			a2a.NewAgentInterface(url, a2a.TransportProtocolHTTPJSON),
			{URL: url, ProtocolBinding: a2a.TransportProtocolJSONRPC, ProtocolVersion: a2av0.Version},
		},
		Capabilities: map[string]bool{"streaming": true, "pushNotifications": true},
		InputModes:   a2awire.InputModes(), OutputModes: []string{"text/plain"},
		Skills:  []a2a.AgentSkill{{ID: agent.name, Name: agent.name, Description: agent.description, Tags: []string{"chat"}}},
		Schemes: schemes, Requirements: either,
		LegacyURL: url, LegacyVersion: "0.3.0", LegacyTransport: a2a.TransportProtocolJSONRPC, LegacyRequirements: either,
	}
}

// security returns the ways in that are open, any one of which will do.
func security(cfg *config.Config, site string, agent published) (map[string]scheme, []a2a.SecurityRequirements) {
	bearer := schemeFields{Description: "A token from the agent's owner.", Scheme: "bearer"}
	schemes, either := map[string]scheme{"bearer": {Type: "http", Flat: bearer, HTTP: bearer}}, []a2a.SecurityRequirements{{"bearer": {}}}
	if oauthwire.Served(cfg) {
		schemes["oauth"], either = ownSignIn(site, agent), append(either, a2a.SecurityRequirements{"oauth": {agent.scope()}})
	}
	if issuer := cfg.Deployment.ExternalAccess.JWT.Issuer; issuer != "" {
		schemes["oidc"], either = providerSignIn(issuer), append(either, a2a.SecurityRequirements{"oidc": {agent.scope()}})
	}
	return schemes, either
}

func ownSignIn(site string, agent published) scheme {
	fields := schemeFields{
		Description: "Sign-in with the owner's consent.", MetadataURL: site + oauthwire.MetadataPath,
		Flows: map[string]flow{"authorizationCode": {
			AuthorizationURL: site + oauthwire.AuthorizePath, TokenURL: site + oauthwire.TokenPath, PKCE: true,
			Scopes: map[string]string{agent.scope(): "This agent", oauthwire.AllAgents: "Every published agent"},
		}},
	}
	return scheme{Type: "oauth2", Flat: fields, OAuth2: fields}
}

func providerSignIn(issuer string) scheme {
	fields := schemeFields{
		Description: "An access token from the owner's identity provider.",
		OpenIDURL:   strings.TrimSuffix(issuer, "/") + "/.well-known/openid-configuration",
	}
	return scheme{Type: "openIdConnect", Flat: fields, OpenID: fields}
}

// serveCard needs no token, since the card says how to get one.
func (d *Door) serveCard(w http.ResponseWriter, r *http.Request, agent published) {
	if !d.porch.Public(w, r) {
		return
	}
	body, _ := json.Marshal(newCard(d.porch.Config.Current(), d.porch.PublicURL(), agent), json.Deterministic(true)) // configuration is valid text
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "private, max-age=60")
	w.Header().Set("ETag", strconv.Quote(digest.Of(string(body))))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}
