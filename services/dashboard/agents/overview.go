package agents

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"

	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/services/dashboard/ui"
	"github.com/parley-agents/parley/services/dashboard/web"
)

func overviewForm() *form {
	return &form{fields: []field{
		{"description", prose, "Description"},
		{"system_prompt", prose, "Prompt"},
		{"model", word, "Model"},
		{"reasoning", choice, "Reasoning"},
		{"security.profile", choice, "Profile"},
		{"admin_tools", flag, "Admin tools"},
		{"agent_autonomy.external_access", flag, "Publishing from chat"},
		{"limits.steps", number, "Steps in a turn"},
		{"limits.turn_minutes", number, "Minutes for a turn"},
		{"limits.repeated_failures", number, "Repeats of a failing call"},
		{"limits.tokens_per_day", number, "Tokens a day"},
		{"limits.caller_tokens_per_day", number, "Tokens a day for each caller"},
		{"org.manager", choice, "Manager"},
		{"org.output_agents", list, "May talk to"},
		{"org.input_agents", list, "May hear from"},
		{"schedule", jobs, "Schedule"},
	}}
}

func (p *pages) showOverview(w http.ResponseWriter, r *http.Request, a agent) error {
	return web.Render(w, r, overviewPage(a, overviewForm().load(a.state()), p.models(r, a.name)))
}

func (p *pages) saveOverview(w http.ResponseWriter, r *http.Request, a agent) error {
	f := overviewForm()
	f.values = r.PostForm
	dropJobs(f.values["schedule"], f.values["drop"])
	if err := a.checkPeers(f, "org.output_agents", a.Org.OutputAgents); err != nil {
		return err
	}
	if err := a.checkPeers(f, "org.input_agents", a.Org.InputAgents); err != nil {
		return err
	}
	return p.save(w, r, f, a.path(""))
}

// dropJobs empties the controls of the rows with these numbers.
func dropJobs(controls, rows []string) {
	for i := range controls {
		if slices.Contains(rows, strconv.Itoa(i/len(jobKeys()))) {
			controls[i] = ""
		}
	}
}

// checkPeers refuses a new name that is no agent's. One that the file has may stay.
func (a agent) checkPeers(f *form, key string, before []string) error {
	for _, name := range f.items(key) {
		if f.edit(f.field(key)) != nil && a.cfg.Agents[name] == nil && !slices.Contains(before, name) {
			return web.Refuse("%s: there is no agent %.80q; write one name on each line", f.field(key).label, name)
		}
	}
	return nil
}

// managers has the present one even if it does not exist, so that saving keeps it.
func (a agent) managers() []ui.Option {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(a.cfg.Agents)), func(name string) bool { return name == a.name })
	if manager := a.Org.Manager; manager != "" && !slices.Contains(names, manager) {
		names = append(names, manager)
	}
	return append([]ui.Option{{Label: "Nobody"}}, ui.Options(names...)...)
}

// jobRows has a row for each job, and an empty one for the next.
func jobRows(f *form) [][]string {
	size := len(jobKeys())
	return append(slices.Collect(slices.Chunk(f.values["schedule"], size)), make([]string, size))
}

// models returns nil if the runtime does not say which model an agent would use.
func (p *pages) models(r *http.Request, name string) *runtimev1.ListModelsResponse {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	models, _ := p.runtime.ListModels(ctx, &runtimev1.ListModelsRequest{Caller: web.Caller(r), Agent: name})
	return models
}
