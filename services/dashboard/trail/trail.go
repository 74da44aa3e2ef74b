// Package trail is the Audit page: the records, their search, verification and export.
package trail

import (
	"embed"
	"net/http"
	"slices"

	"github.com/parley-agents/parley/pkg/auditlog"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const pageSize = 50

//go:embed trail.css
var assets embed.FS

type pages struct{ Source }

// Mount adds /audit.
func Mount(routes *web.Routes, deps service.Deps) {
	p := pages{NewSource(routes, deps)}
	routes.Assets(assets)
	routes.Admin("GET /audit", p.list)
	routes.Admin("GET /audit/events", p.events)
	routes.Admin("GET /audit/export", p.export)
	routes.Admin("POST /audit/verify", p.verify)
	routes.Admin("GET /audit/{id}", p.detail)
}

func (p pages) list(w http.ResponseWriter, r *http.Request) error {
	q := queryOf(r)
	filter, err := q.filter()
	if err != nil {
		return err
	}
	page, err := p.Search(r, &auditv1.SearchRequest{Filter: filter, Limit: pageSize})
	if err != nil {
		return err
	}
	return web.Render(w, r, listPage(q, page))
}

func (p pages) events(w http.ResponseWriter, r *http.Request) error {
	filter, err := queryOf(r).filter()
	if err != nil {
		return err
	}
	return p.Follow(w, r, filter)
}

func (p pages) detail(w http.ResponseWriter, r *http.Request) error {
	entry, err := p.Record(r)
	if err != nil {
		return err
	}
	var call []*auditv1.Entry
	if record := auditlog.Decode(entry.GetRecord()); record.Call != "" {
		page, err := p.Search(r, &auditv1.SearchRequest{Filter: sameCall(entry, record), Limit: pageSize})
		if err != nil {
			return err
		}
		call = page.GetEntries()
		slices.Reverse(call)
	}
	return web.Render(w, r, detailPage(entry, call))
}

// sameCall keeps to one conversation where an outside caller chose the id, which others may have chosen too.
func sameCall(entry *auditv1.Entry, r auditlog.Record) *auditv1.Filter {
	if auditlog.RouteOf(r.Caller, r.Target).IsInbound() {
		return &auditv1.Filter{Call: r.Call, Conversation: entry.GetConversation()}
	}
	return &auditv1.Filter{Call: r.Call}
}

func (p pages) verify(w http.ResponseWriter, r *http.Request) error {
	report, err := p.audit.Verify(r.Context(), &auditv1.VerifyRequest{Caller: web.Caller(r)})
	if err != nil {
		return err
	}
	return web.Render(w, r, verdict(report))
}
