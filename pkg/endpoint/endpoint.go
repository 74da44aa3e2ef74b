// Package endpoint spells the addresses and names under which outside callers
// find an agent, for the doors that serve them and for all that shows them.
package endpoint

const (
	// MCPPath is the MCP door, which all agents share.
	MCPPath = "/api/mcp"
	// A2APrefix and an agent's name make that agent's A2A door.
	A2APrefix = "/api/a2a/agents/"
	// CardSuffix leads from an agent's A2A door to its card.
	CardSuffix = "/.well-known/agent-card.json"
	// AskPrefix and an agent's name make that agent's tool at the MCP door.
	AskPrefix = "ask_"
)

// Agent is where one agent is found.
type Agent struct {
	MCP, Tool, A2A, Card string
}

// Of returns an agent's endpoints under the deployment's public address.
func Of(publicURL, agent string) Agent {
	a2a := publicURL + A2APrefix + agent
	return Agent{MCP: publicURL + MCPPath, Tool: AskPrefix + agent, A2A: a2a, Card: a2a + CardSuffix}
}
