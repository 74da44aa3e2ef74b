// Package exchanges is the Agent to Agent page: what agents said to each other,
// to outside callers and to remote agents, as conversations.
package exchanges

import (
	"embed"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/dashboard/trail"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const (
	root     = "/exchanges"
	pageSize = 40
)

//go:embed exchanges.css
var assets embed.FS

var errGone = status.Error(codes.NotFound, "There is no such conversation. Retention may have removed it.")

type pages struct {
	trail   trail.Source
	runtime runtimev1.RuntimeServiceClient
}

// Mount adds /exchanges.
func Mount(routes *web.Routes, deps service.Deps) {
	p := pages{trail.NewSource(routes, deps), runtimev1.NewRuntimeServiceClient(deps.RPC.Conn(rpc.Runtime))}
	routes.Assets(assets)
	routes.Admin("GET /exchanges", p.list)
	routes.Admin("GET /exchanges/events", p.events)
	routes.Admin("GET /exchanges/{conversation}", p.conversation)
	routes.Admin("GET /exchanges/{conversation}/events", p.events)
	routes.Admin("GET /exchanges/{conversation}/{id}", p.message)
}

func queryOf(r *http.Request) trail.Query { return trail.ReadQuery(r, "q", "side", "before") }

func filterOf(r *http.Request) *auditv1.Filter {
	q := queryOf(r)
	return &auditv1.Filter{Action: auditlog.ExchangeKind, Text: q.Get("q"), Side: q.Get("side"), Conversation: r.PathValue("conversation")}
}

func (p pages) list(w http.ResponseWriter, r *http.Request) error {
	page, err := p.trail.Search(r, &auditv1.SearchRequest{Filter: filterOf(r), Limit: pageSize, ByConversation: true})
	if err != nil {
		return err
	}
	return web.Render(w, r, listPage(queryOf(r), page))
}

func (p pages) events(w http.ResponseWriter, r *http.Request) error {
	return p.trail.Follow(w, r, filterOf(r))
}

func (p pages) conversation(w http.ResponseWriter, r *http.Request) error {
	page, err := p.trail.Search(r, &auditv1.SearchRequest{Filter: filterOf(r), Limit: pageSize})
	if err != nil {
		return err
	}
	if len(page.GetEntries()) == 0 {
		return errGone
	}
	return web.Render(w, r, conversationPage(queryOf(r), page))
}

func (p pages) message(w http.ResponseWriter, r *http.Request) error {
	entry, err := p.trail.Record(r)
	if err != nil {
		return err
	}
	if entry.GetConversation() != r.PathValue("conversation") {
		return errGone
	}
	x := read(entry)
	if x.words.IsCut() {
		if x.words, err = p.whole(r, x); err != nil {
			return err
		}
	}
	return web.Render(w, r, messagePage(x))
}
