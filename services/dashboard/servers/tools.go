package servers

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const toolsPerPage = 100

// toolList is one page of a server's tools, those that have changed first.
type toolList struct {
	tools       []*registryv1.CatalogTool
	first, next string
}

func (p *pages) serverWithTools(r *http.Request) (server, []*registryv1.CatalogTool, error) {
	s, err := p.server(r)
	if err != nil {
		return s, nil, err
	}
	resp, err := p.registry.ListServerTools(r.Context(), &registryv1.ListServerToolsRequest{Caller: web.Caller(r), Server: s.GetName()})
	return s, resp.GetTools(), err
}

func (p *pages) showTools(w http.ResponseWriter, r *http.Request) error {
	s, tools, err := p.serverWithTools(r)
	if err != nil {
		return err
	}
	tools = slices.SortedStableFunc(slices.Values(tools), func(a, b *registryv1.CatalogTool) int {
		return min(len(b.GetChange()), 1) - min(len(a.GetChange()), 1)
	})
	from, _ := strconv.Atoi(r.FormValue("from")) // anything else is the first page
	from = min(max(from, 0), len(tools))
	list := toolList{tools: tools[from:min(from+toolsPerPage, len(tools))]}
	if from > 0 {
		list.first = s.path
	}
	if from+toolsPerPage < len(tools) {
		list.next = s.path + "?from=" + strconv.Itoa(from+toolsPerPage)
	}
	return web.Render(w, r, toolsPage(s, list, s.entry.mask()))
}

// accept names the change that the page showed, so that no later one is accepted unseen.
func (p *pages) accept(w http.ResponseWriter, r *http.Request) error {
	req := &registryv1.AcceptToolRequest{Caller: web.Caller(r), Name: r.FormValue("tool"), ChangeDigest: r.FormValue("change")}
	if req.GetChangeDigest() == "" {
		return web.Refuse("The form does not say which change to accept. Load the page again.")
	}
	if _, err := p.registry.AcceptTool(r.Context(), req); err != nil {
		return err
	}
	return web.Done(w, r, web.Here(r, pathOf(r.PathValue("name"))), "Accepted the change.")
}

func (s server) trialPath(t *registryv1.CatalogTool) string {
	return s.path + "/try?tool=" + url.QueryEscape(t.GetRef().GetTool())
}

func (p *pages) serverWithTool(r *http.Request) (server, *registryv1.CatalogTool, error) {
	s, tools, err := p.serverWithTools(r)
	if err != nil {
		return s, nil, err
	}
	i := slices.IndexFunc(tools, func(t *registryv1.CatalogTool) bool { return t.GetRef().GetTool() == r.FormValue("tool") })
	if i < 0 {
		return s, nil, status.Errorf(codes.NotFound, "%s offers no tool named %.200q now. Its page shows how it stands.", s.GetName(), r.FormValue("tool"))
	}
	return s, tools[i], nil
}

func (p *pages) showTrial(w http.ResponseWriter, r *http.Request) error {
	s, t, err := p.serverWithTool(r)
	if err != nil {
		return err
	}
	return web.Render(w, r, trialPage(s, t, s.entry.mask()))
}

// outcome is the result of a trial.
type outcome struct {
	*toolv1.Result
	text string
	took time.Duration
}

// try answers only into a page that is already shown. A whole page in answer to
// a POST would make the call again when it is reloaded.
func (p *pages) try(w http.ResponseWriter, r *http.Request) error {
	if !web.IsHTMX(r) {
		return web.Refuse("The tool was not called, since the page's script did not run. Go back, and try again.")
	}
	s, t, err := p.serverWithTool(r)
	if err != nil {
		return err
	}
	began := time.Now()
	result, err := p.call(r, t)
	if err != nil {
		return err
	}
	o := outcome{Result: &toolv1.Result{Json: s.entry.mask().JSON(result.GetJson()), IsError: result.GetIsError()}, took: time.Since(began)}
	o.text, _ = toolresult.Read(o.Result)
	return web.Render(w, r, trialResult(o))
}

func (p *pages) call(r *http.Request, t *registryv1.CatalogTool) (*toolv1.Result, error) {
	stream, err := p.registry.Call(r.Context(), &registryv1.CallRequest{Caller: web.Caller(r), Name: t.GetName(), Arguments: []byte(web.Text(r, "arguments"))})
	for err == nil {
		var resp *registryv1.CallResponse
		if resp, err = stream.Recv(); resp.GetResult() != nil {
			return resp.GetResult(), nil
		}
	}
	return nil, err
}

func reads(t *registryv1.CatalogTool) bool { return t.GetEffect() == toolv1.Effect_EFFECT_READ }

// summary is the start of a description.
func summary(description string) string {
	const limit = 160
	line := []rune(strings.Join(strings.Fields(description), " "))
	if len(line) > limit {
		return string(line[:limit]) + "…"
	}
	return string(line)
}
