// Package config is the shape of Parley's three kinds of file, and the live
// view of them that every service holds.
//
// A Config is never changed once published. It has its defaults filled in and
// its ${...} references unexpanded: the service that uses a value resolves it.
package config

// DefaultAgent exists without a file.
const DefaultAgent = "assistant"

// Config is the last good state of every file.
type Config struct {
	// Revision rises with every change.
	Revision   uint64            `json:"-"`
	Deployment Deployment        `json:"deployment"`
	Servers    map[string]Server `json:"servers"`
	Agents     map[string]*Agent `json:"agents"`
	// Faults says, by name, what is wrong with each faulty entry of mcp.json.
	// Servers has its last good version, if there was one.
	Faults map[string]string `json:"faults"`
	// Projects holds the trusted project files, by the project's folder.
	Projects map[string]Project `json:"projects"`
	// Problems says what is wrong with the files as they now stand.
	Problems []string `json:"problems"`
	// Loaded names, from the home, those of config.yaml and the agents' files of
	// which a good version is in force, as against defaults or a stand-in.
	Loaded []string `json:"loaded"`
}

// Project is a project's .parley/mcp.json as it stood when it was trusted.
type Project struct {
	Servers map[string]Server `json:"servers"`
	// Faults is as in Config.
	Faults map[string]string `json:"faults"`
}

// Default is the configuration of a home with no files.
func Default() *Config {
	return &Config{
		Deployment: DefaultDeployment(),
		Servers:    map[string]Server{},
		Agents:     map[string]*Agent{DefaultAgent: NewAgent(DefaultAgent)},
		Projects:   map[string]Project{},
	}
}

// Published returns the agent if both the door ("mcp" or "a2a") and the agent
// are switched on, and nil otherwise.
func (c *Config) Published(door, agent string) *Agent {
	a, doors := c.Agents[agent], c.Deployment.ExternalAccess
	if a != nil && (door == "mcp" && doors.MCP.Enabled && a.ExternalAccess.MCP ||
		door == "a2a" && doors.A2A.Enabled && a.ExternalAccess.A2A) {
		return a
	}
	return nil
}
