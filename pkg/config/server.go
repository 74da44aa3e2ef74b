package config

// Server is one entry of an mcp.json: a command, or a URL.
type Server struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	Cwd     string            `json:"cwd"`
	// Framing is newline or content-length; empty detects it.
	Framing string `json:"framing"`

	URL string `json:"url"`
	// Type is stdio, http or sse; empty detects it.
	Type    string            `json:"type"`
	Headers map[string]string `json:"headers"`
	OAuth   *OAuth            `json:"oauth"`

	Disabled bool `json:"disabled"`
	// ReadOnly names, or globs, the tools that the owner says only read.
	ReadOnly            []string `json:"readOnly"`
	StartTimeoutSeconds float64  `json:"startTimeoutSeconds"`
	CallTimeoutSeconds  float64  `json:"callTimeoutSeconds"`
	IdleSeconds         float64  `json:"idleSeconds"`
	Sandbox             *Sandbox `json:"sandbox"`
}

// OAuth sets what a remote server's sign-in does not discover by itself.
type OAuth struct {
	ClientID     string   `json:"clientId"`
	ClientSecret string   `json:"clientSecret"`
	Scopes       []string `json:"scopes"`
	// ClientMetadataURL is the address of a client ID metadata document.
	ClientMetadataURL string `json:"clientMetadataUrl"`
	// AuthorizationURL and TokenURL replace discovery.
	AuthorizationURL string `json:"authorizationUrl"`
	TokenURL         string `json:"tokenUrl"`
	// CallbackPort is for providers that want an exact redirect address.
	CallbackPort int `json:"callbackPort"`
	// OmitResource leaves out the resource parameter, which Entra refuses.
	OmitResource bool `json:"omitResource"`
}

// Sandbox narrows a server to the named paths.
type Sandbox struct {
	Read    []string `json:"read"`
	Write   []string `json:"write"`
	Network bool     `json:"network"`
}

// NewServer is an entry with only its defaults.
func NewServer() Server { return Server{StartTimeoutSeconds: 120, CallTimeoutSeconds: 300} }
