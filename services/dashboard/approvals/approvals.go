// Package approvals is the inbox of calls that wait for a person, with its
// history and the saved rules. The registry decides who may see and do what.
package approvals

import (
	"embed"
	"net/http"
	"net/url"

	"github.com/parley-agents/parley/pkg/approval"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/dashboard/consent"
	"github.com/parley-agents/parley/services/dashboard/ui"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const (
	inboxPath   = "/approvals"
	historyPath = "/approvals/history"
	rulesPath   = "/approvals/rules"
	pageSize    = 20
)

//go:embed approvals.css approvals.js
var files embed.FS

// Assets names the files that a page with a Card loads.
func Assets() []string { return []string{"approvals.css", "approvals.js"} }

type pages struct {
	inbox    registryv1.ApprovalServiceClient
	consents consent.Parts
}

// Mount adds the pages under /approvals.
func Mount(routes *web.Routes, deps service.Deps) {
	p := pages{registryv1.NewApprovalServiceClient(deps.RPC.Conn(rpc.Registry)), consent.NewParts(deps)}
	routes.Assets(files)
	routes.Person("GET "+inboxPath, p.waiting)
	routes.Person("GET "+historyPath, p.history)
	routes.Person("GET "+rulesPath, p.rules)
	routes.Person("POST "+rulesPath+"/{id}/forget", p.forget)
	routes.Person("GET "+inboxPath+"/{id}", p.one)
	routes.Person("POST "+inboxPath+"/{id}/{decision}", p.decide)
}

func (p pages) waiting(w http.ResponseWriter, r *http.Request) error {
	req := &registryv1.WatchApprovalsRequest{Caller: web.Caller(r), Limit: pageSize, PageToken: r.FormValue("page")}
	page, err := approval.Page(r.Context(), p.inbox, req)
	if err != nil {
		return err
	}
	return web.Render(w, r, inboxPage(web.Caller(r), page, pager(r, page.GetNextPageToken()), p.consents.Waiting(r)))
}

func (p pages) history(w http.ResponseWriter, r *http.Request) error {
	page, err := p.inbox.ListVerdicts(r.Context(), &registryv1.ListVerdictsRequest{Caller: web.Caller(r), Limit: pageSize, PageToken: r.FormValue("page")})
	if err != nil {
		return err
	}
	return web.Render(w, r, historyPage(page.GetRecords(), pager(r, page.GetNextPageToken())))
}

func (p pages) one(w http.ResponseWriter, r *http.Request) error {
	call, err := p.get(r)
	if err != nil {
		return err
	}
	return web.Render(w, r, callPage(web.Caller(r), call))
}

func (p pages) get(r *http.Request) (*registryv1.Record, error) {
	resp, err := p.inbox.GetApproval(r.Context(), &registryv1.GetApprovalRequest{Caller: web.Caller(r), Id: r.PathValue("id")})
	return resp.GetRecord(), err
}

func (p pages) rules(w http.ResponseWriter, r *http.Request) error {
	resp, err := p.inbox.ListRules(r.Context(), &registryv1.ListRulesRequest{Caller: web.Caller(r)})
	if err != nil {
		return err
	}
	return web.Render(w, r, rulesPage(resp.GetRules()))
}

func (p pages) forget(w http.ResponseWriter, r *http.Request) error {
	if _, err := p.inbox.ForgetRule(r.Context(), &registryv1.ForgetRuleRequest{Caller: web.Caller(r), Id: r.PathValue("id")}); err != nil {
		return err
	}
	return web.Done(w, r, rulesPath, "Forgotten. Such calls ask again.")
}

// links is the addresses of a list's first and next pages, where it has them.
type links struct{ first, next string }

func pager(r *http.Request, token string) (l links) {
	if r.FormValue("page") != "" {
		l.first = r.URL.Path
	}
	if token != "" {
		l.next = r.URL.Path + "?page=" + url.QueryEscape(token)
	}
	return l
}

func tabs(current string, waiting uint32) []ui.Tab {
	return []ui.Tab{
		{Label: "Waiting", Href: inboxPath, Current: current == inboxPath, Count: int(waiting)},
		{Label: "History", Href: historyPath, Current: current == historyPath},
		{Label: "Saved rules", Href: rulesPath, Current: current == rulesPath},
	}
}
