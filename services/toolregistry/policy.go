package toolregistry

import (
	"math"
	"slices"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

// policy is what the configuration lets one agent do for one caller or, with no
// agent, what an outside caller may do with the re-published servers.
type policy struct {
	name    string
	agent   *config.Agent
	outside bool
	profile config.Profile
	rules   map[string]config.ToolRule
	servers []string
	// autonomy is the deployment's, which bounds the agent's.
	autonomy config.Autonomy
}

func policyOf(cfg *config.Config, call *registryv1.Record) (policy, bool) {
	if call.GetRelay() != nil {
		return relayPolicy(cfg, call.GetCaller()), true
	}
	return policyFor(cfg, call.GetCaller(), call.GetOrigin().GetAgent())
}

func relayPolicy(cfg *config.Config, who *callerv1.Caller) policy {
	security := cfg.Deployment.ExternalAccess.Security
	p := policy{outside: true, profile: config.Supervised, rules: security.Tools, servers: cfg.Republished(who.GetDoor(), who.GetReach().GetServers())}
	if security.Profile == config.LockedDown {
		p.profile = config.LockedDown
	}
	return p
}

// file names the place of the policy's own rules.
func (p policy) file() string {
	if p.agent == nil {
		return "external_access.security in config.yaml"
	}
	return "the file of agent " + p.name
}

// policyFor reports false if the agent is gone, or closed to this caller.
func policyFor(cfg *config.Config, who *callerv1.Caller, name string) (policy, bool) {
	agent := cfg.Agents[name]
	if agent == nil {
		return policy{}, false
	}
	p := policy{
		name: name, agent: agent, outside: caller.IsOutside(who), profile: agent.Security.Profile, rules: agent.Security.Tools,
		autonomy: cfg.Deployment.AgentAutonomy,
	}
	if !p.outside {
		return p, true
	}
	// An outside turn is at least supervised, and under the strictest profile on its way.
	way := append(slices.Clip(who.GetVia()), name)
	p.profile = config.Supervised
	for _, name := range way {
		if through := cfg.Agents[name]; through == nil || through.Security.Profile == config.LockedDown {
			p.profile = config.LockedDown
		}
	}
	return p, caller.Names(who, way[0]) && cfg.Published(who.GetDoor(), way[0]) != nil
}

// reaches reports whether the agent has t at all.
func (p policy) reaches(t *tool) bool {
	if p.agent == nil {
		return t.library != nil && len(p.servers) > 0 || t.ref.GetServer() != "" && t.ref.GetProject() == "" && slices.Contains(p.servers, t.ref.GetServer())
	}
	only := t.spec.GetAgents()
	return (len(only) == 0 || slices.Contains(only, p.name)) &&
		!slices.ContainsFunc(t.spec.GetPermits(), p.lacks) &&
		t.matches(p.agent.Tools) && !t.matches(p.agent.DisabledTools) &&
		(!p.outside || t.matches(p.agent.ExternalAccess.Tools) || p.agent.ExternalAccess.Knowledge != "" && readsFiles(t.ref))
}

func (p policy) lacks(permit toolv1.Permit) bool {
	switch permit {
	case toolv1.Permit_PERMIT_ADMIN_TOOLS:
		return !p.agent.AdminTools
	case toolv1.Permit_PERMIT_EXTERNAL_ACCESS:
		return !p.autonomy.ExternalAccess || !p.agent.AgentAutonomy.ExternalAccess
	case toolv1.Permit_PERMIT_MAGIC_LINKS:
		return !p.autonomy.MagicLinks || !p.agent.AgentAutonomy.MagicLinks
	default:
		return true
	}
}

// readsFiles reports whether a tool is one of those that a knowledge folder brings with it.
func readsFiles(ref *toolv1.Ref) bool {
	return ref.GetServer() == "" && slices.Contains([]string{"read_file", "list_dir", "glob", "grep"}, ref.GetTool())
}

// asking says whether a person is asked before a call.
type asking int

const (
	askNever asking = iota
	askUnlessRemembered
	askAlways
)

func (p policy) asks(t *tool) asking {
	if t.library != nil && t.library.browses {
		return askNever
	}
	if t.effect == toolv1.Effect_EFFECT_ADMIN { // injected text can speak in an administrator's turn
		return askAlways
	}
	if rule, ok := p.fileRule(t); ok {
		return rule
	}
	switch {
	case t.effect == toolv1.Effect_EFFECT_READ, p.profile == config.Trusted,
		p.profile == config.Supervised && t.effect == toolv1.Effect_EFFECT_LOCAL_WRITE:
		return askNever
	default:
		return askUnlessRemembered
	}
}

// fileRule applies the most specific rule: the exact name, then the longest
// glob. Of two that are as specific, the one that asks wins.
func (p policy) fileRule(t *tool) (result asking, found bool) {
	best := 0
	for glob, rule := range p.rules {
		if !t.matches([]string{glob}) {
			continue
		}
		rank, says := len(glob), askAlways
		if glob == t.name || glob == t.plain {
			rank = math.MaxInt
		}
		if rule.Approval == "never" {
			says = askNever
		}
		if rank > best || rank == best && says == askAlways {
			best, result, found = rank, says, true
		}
	}
	return result, found
}
