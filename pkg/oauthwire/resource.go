package oauthwire

import (
	"cmp"
	"net/netip"
	"net/url"
	"strings"

	"github.com/parley-agents/parley/pkg/endpoint"
)

// EveryDoor is the resource that is the whole deployment. The others are
// endpoint.MCPPath, and endpoint.A2APrefix with an agent's name.
const EveryDoor = ""

// Resource reads a resource's address (RFC 8707) in any of its spellings. It
// reports false for one that is not this deployment's.
func Resource(publicURL, address string) (resource string, ours bool) {
	u, err := url.Parse(address)
	if err != nil || u.User != nil || strings.Contains(address, "#") || !SameSite(publicURL, u) {
		return "", false
	}
	return ResourceAt(u.Path)
}

// ResourceAt is the resource that answers at path.
func ResourceAt(path string) (resource string, ok bool) {
	switch path = strings.TrimSuffix(path, "/"); path {
	case "":
		return EveryDoor, true
	case endpoint.MCPPath, "/mcp":
		return endpoint.MCPPath, true
	}
	agent := AgentOf(path)
	return path, agent != "" && !strings.Contains(agent, "/")
}

// AgentOf is the agent whose A2A door resource is, or "".
func AgentOf(resource string) string {
	if agent, ok := strings.CutPrefix(resource, endpoint.A2APrefix); ok {
		return agent
	}
	return ""
}

// Covers reports whether a token that is bound to one resource may call another.
func Covers(bound, called string) bool { return bound == EveryDoor || bound == called }

// SameSite reports whether u has publicURL's scheme, host and port. A machine's
// names for itself are one host.
func SameSite(publicURL string, u *url.URL) bool {
	public, err := url.Parse(publicURL)
	return err == nil && public.Host != "" && public.Scheme == u.Scheme && portOf(public) == portOf(u) &&
		(strings.EqualFold(public.Hostname(), u.Hostname()) || IsLoopback(public.Hostname()) && IsLoopback(u.Hostname()))
}

func portOf(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

// IsLoopback reports whether host is a machine's name for itself.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
