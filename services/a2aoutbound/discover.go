package a2aoutbound

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/config"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/services/a2aoutbound/peer"
)

// listAgents tells only what the owner wrote. A person's own call sees every agent's entries.
func listAgents(cfg *config.Config, asker string) *toolv1.Result {
	lines := []string{"Remote agents, each run by another organisation:"}
	for _, agent := range cfg.RemoteUsers() {
		for _, entry := range cfg.Agents[agent].RemoteAgents {
			switch asker {
			case agent:
				lines = append(lines, strings.TrimSuffix("- "+entry.Name+": "+entry.Description, ": "))
			case "":
				lines = append(lines, strings.TrimSuffix("- "+entry.Name+" (of "+agent+"): "+entry.Description, ": "))
			}
		}
	}
	return toolresult.Text(strings.Join(lines, "\n"))
}

type discoverArguments struct {
	Agent string `json:"agent"`
}

func (a discoverArguments) name() string { return a.Agent }

func (c *call) discover(ctx context.Context, _ discoverArguments) (*toolv1.Result, error) {
	r := c.remote
	card, err := r.card(ctx)
	if err == nil {
		_, err = r.endpoint(ctx, card)
	}
	if err != nil {
		return nil, r.unreachable(err)
	}
	return toolresult.Text(fmt.Sprintf("The card of %s. Authentication on our side: %s.\n%s", r.Name, r.Auth, r.frame(r.fit(describe(card))))), nil
}

func describe(card *peer.Card) string {
	lines := []string{"name: " + card.Name, "description: " + card.Description}
	if len(card.DefaultInputModes) > 0 {
		lines = append(lines, "takes: "+strings.Join(card.DefaultInputModes, ", "))
	}
	for _, endpoint := range card.Endpoints() {
		lines = append(lines, "endpoint: "+endpoint.String())
	}
	for _, name := range slices.Sorted(maps.Keys(card.SecuritySchemes)) {
		lines = append(lines, "authentication: "+name+" "+peer.Plain(card.SecuritySchemes[name]))
	}
	for _, skill := range card.Skills {
		lines = append(lines, "skill: "+peer.Plain(skill))
	}
	return strings.Join(lines, "\n")
}
