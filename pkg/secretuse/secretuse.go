// Package secretuse finds where the configuration refers to the vault's
// secrets. The vault releases a secret by this list, so a page that shows it
// shows everywhere that a value can go.
package secretuse

import (
	"cmp"
	"maps"
	"slices"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/model"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/secret"
)

// Use is one reference to a secret.
type Use struct {
	// Name is the secret's, and Service the one that may read it for this use.
	Name, Service string
	// By says what refers to it, such as "MCP server github".
	By string
}

// Of lists every use, by name.
func Of(cfg *config.Config) []Use {
	hook := cfg.Deployment.Approvals.Webhook
	uses := slices.Concat(in(rpc.Registry, "the approvals webhook", hook.URL, hook.Secret), ofServers(cfg.Servers, ""))
	for _, name := range model.KeyNames(cfg.Deployment.Models) {
		uses = append(uses, Use{name, rpc.Runtime, "a model provider"})
	}
	for folder, project := range cfg.Projects {
		uses = append(uses, ofServers(project.Servers, " in "+folder)...)
	}
	for name, agent := range cfg.Agents {
		for _, r := range agent.RemoteAgents {
			uses = append(uses, in(rpc.Outbound, "remote agent "+r.Name+" of "+name, r.URL, r.Credential, r.ClientID, r.TokenURL)...)
		}
	}
	slices.SortFunc(uses, func(a, b Use) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.By, b.By)) })
	return slices.Compact(uses)
}

// Users says what refers to one secret.
func Users(cfg *config.Config, name string) (by []string) {
	for _, use := range Of(cfg) {
		if use.Name == name {
			by = append(by, use.By)
		}
	}
	return by
}

func ofServers(servers map[string]config.Server, where string) (uses []Use) {
	for name, s := range servers {
		values := slices.Concat([]string{s.Command, s.Cwd, s.URL}, s.Args, slices.Collect(maps.Values(s.Env)), slices.Collect(maps.Values(s.Headers)))
		if o := s.OAuth; o != nil {
			values = append(values, o.ClientID, o.ClientSecret, o.ClientMetadataURL, o.AuthorizationURL, o.TokenURL)
		}
		uses = append(uses, in(rpc.MCPHost, "MCP server "+name+where, values...)...)
	}
	return uses
}

func in(service, by string, values ...string) (uses []Use) {
	for _, value := range values {
		for _, name := range secret.VaultNames(value) {
			uses = append(uses, Use{name, service, by})
		}
	}
	return uses
}
