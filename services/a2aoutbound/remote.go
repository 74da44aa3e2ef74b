package a2aoutbound

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/digest"
	"github.com/parley-agents/parley/pkg/egress"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/services/a2aoutbound/peer"
)

const cachedRemotes = 256

// remotes is what all calls share on their way out.
type remotes struct {
	guard   *egress.Guard
	secrets *secret.Resolver
	cards   cache[*peer.Card]
	tokens  cache[string]
}

func newRemotes(guard *egress.Guard, secrets *secret.Resolver) *remotes {
	return &remotes{guard: guard, secrets: secrets, cards: newCache[*peer.Card](cachedRemotes), tokens: newCache[string](cachedRemotes)}
}

// remote is one entry of remote_agents, as it stands for one call.
type remote struct {
	*remotes
	config.RemoteAgent
	agent  string
	base   *url.URL
	rules  config.RemoteRules
	policy egress.Policy
	// cardKey changes with the configuration, so no card outlives the rules that it passed.
	cardKey, tokenKey string
	// used hides the credentials of this call.
	used     secret.Mask
	stranger bool
}

// find looks a name up in an agent's own list. A person's own call has no agent.
func (rs *remotes) find(ctx context.Context, cfg *config.Config, agent, name string) (*remote, error) {
	d := cfg.Deployment
	if !d.RemoteAgents.Enabled {
		return nil, errors.New("remote agents are switched off by remote_agents.enabled in config.yaml")
	}
	if agent == "" {
		agent = ownerOf(cfg, name)
	}
	a := cfg.Agents[agent]
	entry, ok := a.Remote(name)
	if !ok {
		return nil, fmt.Errorf("%s has no remote agent %.80q; its remote_agents are: %s", agent, name, namesOf(a))
	}
	base, err := rs.expandURL(ctx, entry.URL)
	if err != nil {
		return nil, fmt.Errorf("the url of %s: %w", name, err)
	}
	policy := cfg.Egress(agent)
	policy.HTTPSOnly, policy.MaxBytes = true, peer.MaxResponse
	// The exception is for an address that the owner wrote, never for one that a public card names.
	policy.Loopback = entry.AllowInsecureHTTP && d.RemoteAgents.AllowInsecureHTTP && isLoopback(base)
	return &remote{
		remotes: rs, RemoteAgent: entry, agent: agent, base: base, rules: d.RemoteAgents, policy: policy,
		cardKey: digest.Of(strconv.FormatUint(cfg.Revision, 10), agent, name, base.String()),
	}, nil
}

// ownerOf is the only agent that has a remote of this name, or else the default one.
func ownerOf(cfg *config.Config, name string) string {
	owners := slices.DeleteFunc(cfg.RemoteUsers(), func(agent string) bool {
		_, has := cfg.Agents[agent].Remote(name)
		return !has
	})
	if len(owners) == 1 {
		return owners[0]
	}
	return config.DefaultAgent
}

func namesOf(a *config.Agent) string {
	if a == nil || len(a.RemoteAgents) == 0 {
		return "none"
	}
	var names []string
	for _, entry := range a.RemoteAgents {
		names = append(names, entry.Name)
	}
	return strings.Join(names, ", ")
}

func (rs *remotes) expandURL(ctx context.Context, value string) (*url.URL, error) {
	text, err := rs.secrets.Expand(ctx, value)
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Host == "" || u.User != nil {
		return nil, errors.New("it must be an https:// address, with no user or password")
	}
	return u, nil
}

func isLoopback(u *url.URL) bool {
	addr, _ := netip.ParseAddr(u.Hostname()) // a name gives the zero address
	return addr.IsLoopback() || strings.HasSuffix("."+strings.ToLower(u.Hostname()), ".localhost")
}

func (r *remote) timeLimit() time.Duration {
	return time.Duration(r.TimeoutSeconds * float64(time.Second))
}

// display is the remote's name in the audit trail, where it cannot pass for a local agent.
func (r *remote) display() string { return "a2a:" + r.Name }
