package oauthwire

import (
	"slices"
	"strings"

	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

// AllAgents is the scope of every published agent, now and later.
const AllAgents = "agents:*"

const agentPrefix, serverPrefix = "agent:", "server:"

// AgentScope is the scope of one agent.
func AgentScope(name string) string { return agentPrefix + name }

// Reach reads scopes. It passes over those that are not Parley's, such as openid.
func Reach(scopes []string) *callerv1.Reach {
	return &callerv1.Reach{
		AllAgents: slices.Contains(scopes, AllAgents), Agents: named(scopes, agentPrefix), Servers: named(scopes, serverPrefix),
	}
}

func named(scopes []string, prefix string) (names []string) {
	for _, scope := range scopes {
		if name, ok := strings.CutPrefix(scope, prefix); ok && name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Scopes is the inverse of Reach.
func Scopes(reach *callerv1.Reach) (scopes []string) {
	if reach.GetAllAgents() {
		scopes = append(scopes, AllAgents)
	}
	for _, name := range reach.GetAgents() {
		scopes = append(scopes, AgentScope(name))
	}
	for _, name := range reach.GetServers() {
		scopes = append(scopes, serverPrefix+name)
	}
	return scopes
}

// Empty reports whether reach names nothing.
func Empty(reach *callerv1.Reach) bool { return len(Scopes(reach)) == 0 }

// Common is what both a and b reach.
func Common(a, b *callerv1.Reach) *callerv1.Reach {
	both := slices.DeleteFunc(slices.Concat(Scopes(a), Scopes(b)), func(scope string) bool { return !has(a, scope) || !has(b, scope) })
	return Reach(both)
}

func has(reach *callerv1.Reach, scope string) bool {
	return reach.GetAllAgents() && strings.HasPrefix(scope, agentPrefix) || slices.Contains(Scopes(reach), scope)
}
