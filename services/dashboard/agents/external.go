package agents

import (
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/endpoint"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/dashboard/ui"
	"github.com/parley-agents/parley/services/dashboard/web"
)

func externalForm() *form {
	return &form{fields: []field{
		{"external_access.mcp", flag, "Publish over MCP"},
		{"external_access.a2a", flag, "Publish over A2A"},
		{"external_access.description", prose, "Public description"},
		{"external_access.tools", list, "Tools that outside turns may use"},
		{"external_access.knowledge", word, "Knowledge folder"},
	}}
}

// door is how one agent stands at one of the deployment's doors.
type door struct {
	name            string
	published, open bool
}

func (a agent) doors() (mcp, a2a door) {
	access := a.cfg.Deployment.ExternalAccess
	return door{"mcp", a.ExternalAccess.MCP, access.MCP.Enabled}, door{"a2a", a.ExternalAccess.A2A, access.A2A.Enabled}
}

func (d door) label() string { return strings.ToUpper(d.name) }

func (d door) status() templ.Component {
	switch {
	case !d.published:
		return ui.Status(ui.Neutral, "Not published")
	case !d.open:
		return ui.Status(ui.Warn, "Published, but the door is closed")
	default:
		return ui.Status(ui.Good, "Reachable")
	}
}

// opening says whom else an open door would let callers reach.
func (a agent) opening(d door) ui.Act {
	agents := 0
	for _, other := range a.cfg.Agents {
		if d.name == "mcp" && other.ExternalAccess.MCP || d.name == "a2a" && other.ExternalAccess.A2A {
			agents++
		}
	}
	reached := ui.Count(agents, "published agent")
	if servers := len(a.cfg.Deployment.ExternalAccess.Servers); d.name == "mcp" && servers > 0 {
		reached += " and " + ui.Count(servers, "re-published server")
	}
	return ui.Act{
		Label: "Open the " + d.label() + " door", URL: a.path("/external/door"), Look: ui.Small, Values: map[string]string{"door": d.name},
		Confirm: "Open the " + d.label() + " door for the whole deployment? Callers with a token can then reach " + reached + ".",
	}
}

// exposure is what outside callers get of an agent.
type exposure struct {
	at endpoint.Agent
	// granted and withheld divide the agent's tools.
	granted, withheld []string
}

func (p *pages) showExternal(w http.ResponseWriter, r *http.Request, a agent) error {
	e := exposure{at: endpoint.Of(webrelay.From(r).GetPublicUrl(), a.name)}
	listed, _ := p.tools(r, a) // the patterns can be edited without the names
	for _, tool := range listed.GetTools() {
		names := []string{tool.GetName()}
		if ref := tool.GetRef(); ref.GetServer() != "" {
			names = append(names, config.ToolName(ref.GetServer(), ref.GetTool()))
		}
		if slices.ContainsFunc(names, func(name string) bool { return config.Matches(a.ExternalAccess.Tools, name) }) {
			e.granted = append(e.granted, tool.GetName())
		} else {
			e.withheld = append(e.withheld, tool.GetName())
		}
	}
	return web.Render(w, r, externalPage(a, externalForm().load(a.state()), e, p.tokens.Section(r, a.name)))
}

func (p *pages) saveExternal(w http.ResponseWriter, r *http.Request, a agent) error {
	f := externalForm()
	f.values = r.PostForm
	return p.save(w, r, f, a.path("/external"))
}

// openDoor draws the notices alone again, so that what is typed below them stays.
func (p *pages) openDoor(w http.ResponseWriter, r *http.Request, a agent) error {
	who := web.Caller(r)
	_, err := p.files.SetDoor(r.Context(), &configv1.SetDoorRequest{Caller: who, Door: r.FormValue("door"), Open: true})
	if err := p.editor.Settle(r.Context(), who, err); err != nil {
		return err
	}
	if !web.IsHTMX(r) {
		return web.Redirect(w, r, a.path("/external"))
	}
	if a, err = p.find(r); err != nil {
		return err
	}
	w.Header().Set("HX-Retarget", "#doors")
	return web.Render(w, r, closedDoors(a))
}
