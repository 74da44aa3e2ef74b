package consent

import (
	"net/url"
	"slices"
	"strings"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
)

// destination is the part of a redirect that says who gets the code.
func destination(redirect string) string {
	switch u, err := url.Parse(redirect); {
	case err != nil:
		return redirect
	case oauthwire.IsLoopback(u.Hostname()) && u.Scheme == "http":
		return "A program on the computer that asks"
	case u.Scheme == "https":
		return u.Host
	default:
		return "The app that opens " + u.Scheme + ": links"
	}
}

func destinations(client *authv1.Client) (names []string) {
	for _, redirect := range client.GetRedirectUris() {
		if name := destination(redirect); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// publisher is the host that serves a client's metadata document, or "" if it registered itself.
func publisher(client *authv1.Client) string {
	u, err := url.Parse(client.GetId())
	if err != nil {
		return ""
	}
	return u.Host
}

func wish(asked *callerv1.Reach) string {
	var parts []string
	if asked.GetAllAgents() {
		parts = append(parts, "Every published agent")
	}
	parts = append(parts, asked.GetAgents()...)
	for _, server := range asked.GetServers() {
		parts = append(parts, "the server "+server)
	}
	return strings.Join(parts, ", ")
}

func doors(resource string) string {
	switch {
	case resource == oauthwire.EveryDoor:
		return "MCP and A2A"
	case oauthwire.AgentOf(resource) != "":
		return "A2A"
	}
	return "MCP"
}
