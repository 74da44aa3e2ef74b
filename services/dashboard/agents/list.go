package agents

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	"github.com/parley-agents/parley/services/dashboard/ui"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const pageSize = 50

// listing is one page of the agents that a search finds.
type listing struct {
	search      string
	found       int
	agents      []agent
	first, next string
	problems    []string
}

func (p *pages) showList(w http.ResponseWriter, r *http.Request) error {
	cfg := p.editor.Fresh(r.Context(), web.Caller(r))
	return web.Render(w, r, listPage(search(cfg, web.Text(r, "q"), r.FormValue("from"))))
}

func search(cfg *config.Config, text, from string) listing {
	words := strings.Fields(strings.ToLower(text))
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(cfg.Agents)), func(name string) bool { return !hasWords(name, cfg.Agents[name], words) })
	l := listing{search: text, found: len(names), problems: problemsIn(cfg, "/agents")}
	start, _ := slices.BinarySearch(names, from)
	end := min(start+pageSize, len(names))
	for _, name := range names[start:end] {
		l.agents = append(l.agents, agent{cfg.Agents[name], name, cfg})
	}
	if start > 0 {
		l.first = "/agents?" + url.Values{"q": {text}}.Encode()
	}
	if end < len(names) {
		l.next = "/agents?" + url.Values{"q": {text}, "from": {names[end]}}.Encode()
	}
	return l
}

func hasWords(name string, a *config.Agent, words []string) bool {
	text := strings.ToLower(strings.Join([]string{name, a.Description, a.ExternalAccess.Description, a.Model}, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// problemsIn returns the problems of the agents' files whose path has a part.
func problemsIn(cfg *config.Config, part string) []string {
	return slices.DeleteFunc(slices.Clone(cfg.Problems), func(problem string) bool {
		file, _, _ := strings.Cut(problem, "agent.json5:")
		return file == problem || !strings.Contains(file, part)
	})
}

func (p *pages) showChart(w http.ResponseWriter, r *http.Request) error {
	return web.Render(w, r, chartPage(chartOf(p.editor.Fresh(r.Context(), web.Caller(r)).Agents)))
}

func (p *pages) showNew(w http.ResponseWriter, r *http.Request) error {
	return web.Render(w, r, newPage(p.models(r, "")))
}

func (p *pages) add(w http.ResponseWriter, r *http.Request) error {
	who, name := web.Caller(r), web.Text(r, "name")
	if name == config.DefaultAgent { // it exists without a file
		return status.Errorf(codes.AlreadyExists, "the agent %s exists already", name)
	}
	_, err := p.files.AddAgent(r.Context(), &configv1.AddAgentRequest{
		Caller: who, Name: name, Description: web.Text(r, "description"), Model: web.Text(r, "model"), Inherit: r.Form.Has("inherit"),
	})
	if err := p.editor.Settle(r.Context(), who, err); err != nil {
		return err
	}
	return web.Done(w, r, pathOf(name), "Made "+name+". Now give it a prompt.")
}

func (p *pages) remove(w http.ResponseWriter, r *http.Request) error {
	who, name := web.Caller(r), r.PathValue("name")
	removed, err := p.files.RemoveAgent(r.Context(), &configv1.RemoveAgentRequest{Caller: who, Name: name})
	if err := p.editor.Settle(r.Context(), who, err); err != nil {
		return err
	}
	return web.Done(w, r, "/agents", "Removed "+name+". Its file is now "+removed.GetFile()+".")
}

func joined(names []string) string { return strings.Join(names, ", ") }

func shorten(text string) string { return ui.Shorten(strings.Join(strings.Fields(text), " "), 200) }
