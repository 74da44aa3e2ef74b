package mcpdoor

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/endpoint"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

const (
	listAgentsTool = "parley_list_agents"
	askSchema      = `{"type":"object","properties":{` +
		`"message":{"type":"string","description":"What to ask or tell the agent."},` +
		`"thread_id":{"type":"string","description":"Continues the conversation that returned it. Leave it out to start a new one."}}}`
	listAgentsDefinition = `{"name":"` + listAgentsTool + `","description":"Lists the agents that you can ask, and the tool for each.",` +
		`"inputSchema":{"type":"object","properties":{}},"annotations":{"readOnlyHint":true}}`
	askAgain = "Each reply carries a thread_id; pass it back to continue the conversation. " +
		"If the result says that the agent waits or is still working, call again with that thread_id and no message: nothing is lost or done twice."
	callAgain = "A call may need the owner's approval. If the result says that it waits, call again with the same arguments: it runs only once."
)

// publicAgent is all that an outside caller ever sees of an agent.
type publicAgent struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Tool        string `json:"tool"`
}

func reachable(cfg *config.Config, who *callerv1.Caller) []publicAgent {
	var agents []publicAgent
	for _, name := range slices.Sorted(maps.Keys(cfg.Agents)) {
		if door.Reaches(cfg, who, name) {
			agents = append(agents, publicAgent{Name: name, Description: cfg.Agents[name].ExternalAccess.Description, Tool: endpoint.AskPrefix + name})
		}
	}
	return agents
}

func (d *Door) list(x *exchange, r *http.Request, servers []string) {
	var tools []jsontext.Value
	for _, agent := range reachable(d.porch.Config.Current(), x.Caller) {
		description := fmt.Sprintf("Asks the agent %s: %s\n%s", agent.Name, agent.Description, askAgain)
		tools = append(tools, encode(members{"name": encode(agent.Tool), "description": encode(description), "inputSchema": jsontext.Value(askSchema)}))
	}
	tools = append(tools, jsontext.Value(listAgentsDefinition))
	if len(servers) > 0 {
		resp, err := d.registry.ListRepublished(r.Context(), &registryv1.ListRepublishedRequest{Caller: x.Caller})
		if err != nil {
			x.refuse(err)
			return
		}
		for _, tool := range resp.GetTools() {
			tools = append(tools, definition(tool))
		}
	}
	x.succeed(x.private(members{"tools": encode(tools)}))
}

// definition is a tool's own, under its catalog name.
func definition(tool *registryv1.RepublishedTool) jsontext.Value {
	fields := membersOf(tool.GetDefinition())
	fields["name"] = encode(tool.GetName())
	if fields["inputSchema"].Kind() != '{' { // a strict client would refuse the whole list
		fields["inputSchema"] = jsontext.Value(`{"type":"object"}`)
	}
	if tool.GetNeedsApproval() {
		description, _ := jsontext.AppendUnquote(nil, fields["description"]) // it may have none
		fields["description"] = encode(strings.TrimSpace(string(description) + "\n" + callAgain))
	}
	return encode(fields)
}

// private keeps shared caches from storing what only this credential may see.
func (x *exchange) private(result members) jsontext.Value {
	if x.call.stateless() || result["cacheScope"] != nil {
		if result["cacheScope"] = jsontext.Value(`"private"`); result["ttlMs"] == nil {
			result["ttlMs"] = jsontext.Value("0")
		}
	}
	return encode(result)
}
