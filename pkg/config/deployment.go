package config

// Deployment is config.yaml.
type Deployment struct {
	Listen    string `json:"listen"`
	PublicURL string `json:"public_url"`
	TLS       TLS    `json:"tls"`
	// TrustedProxies holds the addresses and ranges whose X-Forwarded headers are believed.
	TrustedProxies []string       `json:"trusted_proxies"`
	RemoteAgents   RemoteRules    `json:"remote_agents"`
	Models         Models         `json:"models"`
	ExternalAccess ExternalAccess `json:"external_access"`
	Approvals      Approvals      `json:"approvals"`
	Turns          Turns          `json:"turns"`
	Dashboard      Dashboard      `json:"dashboard"`
	AgentAutonomy  Autonomy       `json:"agent_autonomy"`
	Retention      Retention      `json:"retention"`
	// The egress lists govern every address that a model, a caller or a remote
	// document supplies. The first two hold domains, and the last address ranges.
	EgressAllow   []string `json:"egress_allow"`
	EgressDeny    []string `json:"egress_deny"`
	EgressPrivate []string `json:"egress_private"`
	// LanguageServers adds to the built-in table, or replaces an entry by name.
	LanguageServers map[string]LanguageServer `json:"language_servers"`
}

// LanguageServer serves the code tools for files with one of Extensions.
type LanguageServer struct {
	Command    string   `json:"command"`
	Args       []string `json:"args"`
	Extensions []string `json:"extensions"`
	LanguageID string   `json:"language_id"`
}

// Models says which model agents use, and where providers are.
type Models struct {
	// Default is provider:model. Empty chooses by the keys at hand.
	Default   string              `json:"default"`
	Providers map[string]Provider `json:"providers"`
}

// Provider adds a model provider, or changes the set fields of a built-in one.
type Provider struct {
	// API is openai-chat, openai-responses, anthropic or gemini.
	API     string `json:"api"`
	BaseURL string `json:"base_url"`
	APIKey  string `json:"api_key"`
	// ContextTokens and MaxOutputTokens are the provider's usual ones when 0.
	ContextTokens   int `json:"context_tokens"`
	MaxOutputTokens int `json:"max_output_tokens"`
}

// ExternalAccess is the deployment's side of the doors.
type ExternalAccess struct {
	MCP          Door     `json:"mcp"`
	A2A          Door     `json:"a2a"`
	TokenTTLDays int      `json:"token_ttl_days"`
	AllowedHosts []string `json:"allowed_hosts"`
	// Servers names the MCP servers that the MCP door re-publishes, under Security.
	Servers  []string `json:"servers"`
	Security Security `json:"security"`
	// HoldSeconds is how long a call is held before it is told to come back.
	HoldSeconds float64     `json:"hold_seconds"`
	RateLimit   RateLimit   `json:"rate_limit"`
	OAuth       OAuthServer `json:"oauth"`
	JWT         JWT         `json:"jwt"`
}

// OAuthServer sets up the deployment's own authorization server.
type OAuthServer struct {
	Enabled             bool    `json:"enabled"`
	DynamicRegistration bool    `json:"dynamic_registration"`
	AccessTokenMinutes  float64 `json:"access_token_minutes"`
	RefreshTokenDays    float64 `json:"refresh_token_days"`
}

// JWT names an outside identity provider. With no Issuer there is none.
type JWT struct {
	Issuer  string `json:"issuer"`
	JWKSURL string `json:"jwks_url"`
	// Audience is what a token's aud must hold. Empty means this deployment's own addresses.
	Audience string `json:"audience"`
}

// Dashboard can keep the pages off the public address.
type Dashboard struct {
	Listen string `json:"listen"`
}

// Autonomy says which of the tools that administer Parley an agent holds.
type Autonomy struct {
	ExternalAccess bool `json:"external_access"`
	MagicLinks     bool `json:"magic_links"`
}

// Retention says how many days history is kept. 0 keeps everything.
type Retention struct {
	ThreadsDays float64 `json:"threads_days"`
	AuditDays   float64 `json:"audit_days"`
}

// RateLimit bounds each principal at each gateway. 0 is no limit.
type RateLimit struct {
	PerMinute  int `json:"per_minute"`
	Concurrent int `json:"concurrent"`
}

// TLS names a certificate chain and its key, absolute or relative to the home.
type TLS struct {
	Cert string `json:"cert"`
	Key  string `json:"key"`
}

// RemoteRules is the deployment's say over every agent's remote agents.
type RemoteRules struct {
	Enabled           bool `json:"enabled"`
	MaxMessageChars   int  `json:"max_message_chars"`
	MaxReplyChars     int  `json:"max_reply_chars"`
	AllowInsecureHTTP bool `json:"allow_insecure_http"`
}

// Door is one door's switch.
type Door struct {
	Enabled bool `json:"enabled"`
}

// Approvals says how long a call waits for a person, and who is told.
type Approvals struct {
	ExpireHours float64 `json:"expire_hours"`
	Webhook     Webhook `json:"webhook"`
}

// Webhook is called, signed with Secret, when something waits for a person.
type Webhook struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
}

// Turns limits one runtime replica.
type Turns struct {
	Concurrent int `json:"concurrent"`
}

// DefaultDeployment is an empty config.yaml.
func DefaultDeployment() Deployment {
	return Deployment{
		Listen: "127.0.0.1:7420",
		ExternalAccess: ExternalAccess{
			TokenTTLDays: 90, Security: Security{Profile: Supervised}, HoldSeconds: 50, RateLimit: RateLimit{PerMinute: 600, Concurrent: 32},
			OAuth: OAuthServer{Enabled: true, DynamicRegistration: true, AccessTokenMinutes: 60, RefreshTokenDays: 30},
		},
		AgentAutonomy: Autonomy{ExternalAccess: true, MagicLinks: true},
		RemoteAgents:  RemoteRules{Enabled: true, MaxMessageChars: 20_000, MaxReplyChars: 20_000, AllowInsecureHTTP: true},
		Approvals:     Approvals{ExpireHours: 168},
		Turns:         Turns{Concurrent: 256},
	}
}
