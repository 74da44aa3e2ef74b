package agents

import (
	"maps"
	"net/http"
	"slices"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/services/dashboard/ui"
	"github.com/parley-agents/parley/services/dashboard/web"
)

// A group's further tools are counted and not listed.
const maxListedTools = 200

func mcpForm() *form {
	return &form{fields: []field{
		{"tools", list, "Tools"},
		{"disabled_tools", list, "Except"},
		{"tool_budget_tokens", number, "Tokens for listing tools"},
	}}
}

// toolbox is the tools that an agent ends up with, by server. Those of "" are built in.
type toolbox struct {
	byServer map[string][]*registryv1.CatalogTool
	starting []string
	problem  string
}

func (p *pages) showMCP(w http.ResponseWriter, r *http.Request, a agent) error {
	listed, err := p.tools(r, a)
	box := toolbox{byServer: map[string][]*registryv1.CatalogTool{}, starting: listed.GetStarting()}
	if err != nil {
		box.problem = rpc.Message(err)
	}
	for _, tool := range listed.GetTools() {
		server := tool.GetRef().GetServer()
		box.byServer[server] = append(box.byServer[server], tool)
	}
	return web.Render(w, r, mcpPage(a, mcpForm().load(a.state()), a.lists(a.Tools, a.DisabledTools), box))
}

func (a agent) lists(tools, disabled []string) toolLists {
	return toolLists{tools: tools, disabled: disabled, servers: slices.Sorted(maps.Keys(a.cfg.Servers))}
}

// saveMCP applies the switches that were flipped to the patterns as they were sent.
func (p *pages) saveMCP(w http.ResponseWriter, r *http.Request, a agent) error {
	f := mcpForm()
	f.values = r.PostForm
	turns := map[string]bool{}
	for server := range a.cfg.Servers {
		if on := slices.Contains(f.values["server"], server); on != slices.Contains(f.values["was.server"], server) {
			turns[server] = on
		}
	}
	if len(turns) > 0 {
		if !f.values.Has("tools") || !f.values.Has("disabled_tools") {
			return web.Refuse("The form has come without its patterns. Load the page again.")
		}
		lists, err := a.lists(f.items("tools"), f.items("disabled_tools")).switched(turns)
		if err != nil {
			return err
		}
		f.setItems("tools", lists.tools)
		f.setItems("disabled_tools", lists.disabled)
	}
	return p.save(w, r, f, a.path("/mcp"))
}

func (a agent) serverHint(lists toolLists, server string) string {
	switch {
	case a.cfg.Servers[server].Disabled:
		return "Disabled in mcp.json, so no agent has its tools."
	case lists.uses(server) && !lists.usesAll(server):
		return "Only the tools that the patterns allow."
	default:
		return ""
	}
}

func groupTitle(server string, tools int) string {
	if server == "" {
		server = "Built in"
	}
	return server + " · " + ui.Count(tools, "tool")
}
