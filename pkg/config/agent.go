package config

// Agent is agents/<name>/agent.json5.
type Agent struct {
	Description  string `json:"description"`
	Model        string `json:"model"`
	SystemPrompt string `json:"system_prompt"`
	// Reasoning is low, medium or high; empty leaves it to the provider.
	Reasoning        string        `json:"reasoning"`
	Tools            []string      `json:"tools"`
	DisabledTools    []string      `json:"disabled_tools"`
	ToolBudgetTokens int           `json:"tool_budget_tokens"`
	Limits           Limits        `json:"limits"`
	AdminTools       bool          `json:"admin_tools"`
	AgentAutonomy    Autonomy      `json:"agent_autonomy"`
	Security         Security      `json:"security"`
	RemoteAgents     []RemoteAgent `json:"remote_agents"`
	ExternalAccess   AgentAccess   `json:"external_access"`
	Org              Org           `json:"org"`
	Schedule         []ScheduleJob `json:"schedule"`
	EgressAllow      []string      `json:"egress_allow"`
	EgressDeny       []string      `json:"egress_deny"`
}

// Limits bounds an agent's turns. A budget of 0 tokens is no limit.
type Limits struct {
	Steps              int     `json:"steps"`
	TurnMinutes        float64 `json:"turn_minutes"`
	RepeatedFailures   int     `json:"repeated_failures"`
	TokensPerDay       int64   `json:"tokens_per_day"`
	CallerTokensPerDay int64   `json:"caller_tokens_per_day"`
}

// Profile says which effects need a person's approval.
type Profile string

// The profiles, from the most lenient to the strictest.
const (
	Trusted    Profile = "trusted"
	Supervised Profile = "supervised"
	LockedDown Profile = "locked-down"
)

// Security is a profile, and the rules that beat it, by tool name or glob.
type Security struct {
	Profile Profile             `json:"profile"`
	Tools   map[string]ToolRule `json:"tools"`
}

// ToolRule says whether a person is asked: "always" or "never".
type ToolRule struct {
	Approval string `json:"approval"`
}

// AgentAccess is an agent's side of the doors.
type AgentAccess struct {
	MCP         bool     `json:"mcp"`
	A2A         bool     `json:"a2a"`
	Description string   `json:"description"`
	Tools       []string `json:"tools"`
	// Knowledge is a folder that outside turns may read and search. It is
	// absolute, or relative to agents/<name>/workspace.
	Knowledge string `json:"knowledge"`
}

// Org says which agents this one may hear from and talk to. Empty lists mean anyone.
type Org struct {
	Manager      string   `json:"manager"`
	InputAgents  []string `json:"input_agents"`
	OutputAgents []string `json:"output_agents"`
}

// ScheduleJob sends the agent a message at the times of a five-field cron line.
type ScheduleJob struct {
	Cron     string `json:"cron"`
	Timezone string `json:"timezone"`
	Message  string `json:"message"`
}

// NewAgent is an empty agent.json5 for the agent called name.
func NewAgent(name string) *Agent {
	return &Agent{
		Tools:            []string{"*"},
		ToolBudgetTokens: 40_000,
		Limits:           Limits{Steps: 100, TurnMinutes: 60, RepeatedFailures: 3},
		AdminTools:       name == DefaultAgent,
		AgentAutonomy:    Autonomy{ExternalAccess: true, MagicLinks: true},
		Security:         Security{Profile: Supervised},
	}
}
