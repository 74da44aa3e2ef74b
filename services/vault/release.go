package vault

import (
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/model"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/secret"
)

const configPatience = 3 * time.Second

// mayRead says no only on the newest configuration, which the service that
// asks may have received first.
func (s *Service) mayRead(ctx context.Context, service, name string) (bool, error) {
	refers := func() bool { return slices.Contains(namesFor(s.deps.Config.Current(), service), name) }
	if refers() {
		return true, nil
	}
	newest, err := config.Snapshots(s.deps.Bus).Get(ctx, config.SnapshotKey)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, configPatience)
	defer cancel()
	if s.deps.Config.Wait(ctx, newest.Revision) != nil {
		return false, status.Error(codes.Unavailable, "the vault does not have the newest configuration yet")
	}
	return refers(), nil
}

// namesFor lists the secrets that a service's part of the configuration refers to.
func namesFor(cfg *config.Config, service string) []string {
	switch service {
	case rpc.Runtime:
		return model.KeyNames(cfg.Deployment.Models)
	case rpc.Registry:
		return namesIn(cfg.Deployment.Approvals.Webhook.URL, cfg.Deployment.Approvals.Webhook.Secret)
	case rpc.Outbound:
		return remoteNames(cfg.Agents)
	case rpc.MCPHost:
		names := serverNames(cfg.Servers)
		for _, project := range cfg.Projects {
			names = append(names, serverNames(project.Servers)...)
		}
		return names
	}
	return nil
}

func serverNames(servers map[string]config.Server) []string {
	var values []string
	for _, s := range servers {
		values = append(append(values, s.Command, s.Cwd, s.URL), s.Args...)
		values = slices.AppendSeq(slices.AppendSeq(values, maps.Values(s.Env)), maps.Values(s.Headers))
		if o := s.OAuth; o != nil {
			values = append(values, o.ClientID, o.ClientSecret, o.ClientMetadataURL, o.AuthorizationURL, o.TokenURL)
		}
	}
	return namesIn(values...)
}

func remoteNames(agents map[string]*config.Agent) (names []string) {
	for _, agent := range agents {
		for _, r := range agent.RemoteAgents {
			names = append(names, namesIn(r.URL, r.Credential, r.ClientID, r.TokenURL)...)
		}
	}
	return names
}

func namesIn(values ...string) (names []string) {
	for _, value := range values {
		names = append(names, secret.VaultNames(value)...)
	}
	return names
}
