package agentruntime

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

const (
	// Work is handed on at most this many times.
	maxHandOvers   = 4
	peersDescribed = 50
)

// orgAllows applies the org rules: a manager and its reports may always talk,
// and otherwise both lists must agree, an empty one meaning anyone.
func orgAllows(cfg *config.Config, from, to string) bool {
	sender, receiver := cfg.Agents[from], cfg.Agents[to]
	if sender == nil || receiver == nil || from == to {
		return false
	}
	admits := func(list []string, name string) bool { return len(list) == 0 || slices.Contains(list, name) }
	return sender.Org.Manager == to || receiver.Org.Manager == from ||
		admits(sender.Org.OutputAgents, to) && admits(receiver.Org.InputAgents, from)
}

// mayTalk says why from may not hand who's work to another agent, or nil.
func mayTalk(cfg *config.Config, who *callerv1.Caller, from, to string) error {
	switch {
	case from == to || slices.Contains(who.GetVia(), to):
		return fmt.Errorf("%s is already working on this request, so asking it would be a loop", to)
	case len(who.GetVia()) >= maxHandOvers:
		return fmt.Errorf("this request has already been handed on %d times", maxHandOvers)
	case !orgAllows(cfg, from, to), !callerReaches(cfg, who, from, to):
		return fmt.Errorf("there is no agent %.100q that you may talk to", to)
	}
	return nil
}

// callerReaches holds a caller whose rights name agents, as an outsider's and a
// member's do, to those and to the ones that from's file names.
func callerReaches(cfg *config.Config, who *callerv1.Caller, from, to string) bool {
	switch {
	case slices.Contains(cfg.Agents[from].Org.OutputAgents, to):
		return true
	case caller.IsOutside(who):
		return caller.Names(who, to) && cfg.Published(who.GetDoor(), to) != nil
	default: // a member's role is not handed on, but their agents are
		return len(who.GetReach().GetAgents()) == 0 || caller.Names(who, to)
	}
}

// peersKey is all of a caller that mayTalk depends on, besides its being outside.
func peersKey(who *callerv1.Caller) string {
	return fmt.Sprint(who.GetVia(), who.GetDoor(), who.GetReach().GetAllAgents(), who.GetReach().GetAgents())
}

// describePeers tells a model whom it can talk to. An outside turn is told only
// the public descriptions.
func describePeers(cfg *config.Config, who *callerv1.Caller, from string) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(cfg.Agents)) {
		if mayTalk(cfg, who, from, name) != nil {
			continue
		}
		description := cfg.Agents[name].Description
		if caller.IsOutside(who) {
			description = cfg.Agents[name].ExternalAccess.Description
		}
		if description != "" && len(lines) < peersDescribed {
			name += ": " + description
		}
		lines = append(lines, name)
	}
	if len(lines) == 0 {
		return " No agent can be asked about this request."
	}
	return " The agents are:\n- " + strings.Join(lines, "\n- ")
}

// talkers lists the agents that the org rules let talk to any other.
func talkers(cfg *config.Config) []string {
	names := slices.Sorted(maps.Keys(cfg.Agents))
	return slices.DeleteFunc(slices.Clone(names), func(from string) bool {
		return !slices.ContainsFunc(names, func(to string) bool { return orgAllows(cfg, from, to) })
	})
}
