package config

import "slices"

// Republished returns those of the named servers that a door offers.
func (c *Config) Republished(door string, named []string) (offered []string) {
	if access := &c.Deployment.ExternalAccess; door == "mcp" && access.MCP.Enabled {
		for _, name := range named {
			if server, ok := c.Servers[name]; ok && !server.Disabled && slices.Contains(access.Servers, name) {
				offered = append(offered, name)
			}
		}
	}
	return offered
}
