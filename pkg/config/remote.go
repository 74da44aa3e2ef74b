package config

import "slices"

// The ways to sign in to a remote agent.
const (
	AuthNone   = "none"
	AuthBearer = "bearer"
	AuthAPIKey = "api_key"
	AuthOAuth2 = "oauth2"
)

// RemoteAgent is an agent hosted elsewhere, to which one of ours may hand work.
type RemoteAgent struct {
	Name string `json:"name"`
	// URL is the remote's base address, or that of its card.
	URL         string `json:"url"`
	Description string `json:"description"`
	Auth        string `json:"auth"`
	// Credential is the token, the key, or OAuth's client secret.
	Credential   string `json:"credential"`
	APIKeyHeader string `json:"api_key_header"`
	ClientID     string `json:"client_id"`
	// TokenURL may be left to a card that names one at URL's origin.
	TokenURL           string   `json:"token_url"`
	Scopes             []string `json:"scopes"`
	TimeoutSeconds     float64  `json:"timeout_seconds"`
	SameOriginEndpoint bool     `json:"same_origin_endpoint"`
	AllowInsecureHTTP  bool     `json:"allow_insecure_http"`
}

// NewRemoteAgent is an empty entry of remote_agents.
func NewRemoteAgent() RemoteAgent {
	return RemoteAgent{Auth: AuthNone, APIKeyHeader: "X-API-Key", TimeoutSeconds: 120, SameOriginEndpoint: true}
}

// Remote returns the entry of remote_agents with a name. A nil agent has none.
func (a *Agent) Remote(name string) (RemoteAgent, bool) {
	if a != nil {
		if i := slices.IndexFunc(a.RemoteAgents, func(r RemoteAgent) bool { return r.Name == name }); i >= 0 {
			return a.RemoteAgents[i], true
		}
	}
	return RemoteAgent{}, false
}

// RemoteUsers lists, in order, the agents that may hand work to remote ones.
func (c *Config) RemoteUsers() (agents []string) {
	for name, agent := range c.Agents {
		if c.Deployment.RemoteAgents.Enabled && len(agent.RemoteAgents) > 0 {
			agents = append(agents, name)
		}
	}
	slices.Sort(agents)
	return agents
}
