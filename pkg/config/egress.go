package config

import "github.com/parley-agents/parley/pkg/egress"

// Egress is what the deployment's lists and an agent's own allow. An unknown
// agent has the deployment's alone.
func (c *Config) Egress(agent string) egress.Policy {
	d := c.Deployment
	p := egress.Policy{Deployment: egress.Domains{Allow: d.EgressAllow, Deny: d.EgressDeny}, Private: d.EgressPrivate}
	if a := c.Agents[agent]; a != nil {
		p.Agent = egress.Domains{Allow: a.EgressAllow, Deny: a.EgressDeny}
	}
	return p
}
