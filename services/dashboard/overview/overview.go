// Package overview is the dashboard's first page. It asks every service at
// once, and shows what it has even when some do not answer.
package overview

import (
	"context"
	"embed"
	"net/http"
	"sync"
	"time"

	"github.com/parley-agents/parley/pkg/caller"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/dashboard/web"
)

//go:embed overview.css
var assets embed.FS

const (
	// Status takes up to four seconds to name the services that are down.
	patience = 5 * time.Second
	// How many threads and records are shown.
	recent      = 6
	setupRegion = "setup"
)

type overview struct{ deps service.Deps }

// Mount adds the page.
func Mount(routes *web.Routes, deps service.Deps) {
	routes.Assets(assets)
	routes.Person("GET /{$}", overview{deps}.show)
}

func (o overview) show(w http.ResponseWriter, r *http.Request) error {
	if !caller.IsAdmin(web.Caller(r)) {
		return web.Redirect(w, r, "/chat")
	}
	return web.Render(w, r, page(o.gather(r)))
}

// gather drops the errors: a missing answer shows as that, and Status says why.
func (o overview) gather(r *http.Request) (v view) {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	conn, who := o.deps.RPC.Conn, web.Caller(r)
	runtime, host := runtimev1.NewRuntimeServiceClient(conn(rpc.Runtime)), mcphostv1.NewHostServiceClient(conn(rpc.MCPHost))
	system, audit := systemv1.NewSystemServiceClient(conn(rpc.Gateway)), auditv1.NewAuditServiceClient(conn(rpc.Audit))
	var asking sync.WaitGroup
	asking.Go(func() { v.status, _ = system.Status(ctx, &systemv1.StatusRequest{Caller: who}) })
	asking.Go(func() { v.servers, _ = host.ListServers(ctx, &mcphostv1.ListServersRequest{Caller: who}) })
	// Looking for keys is audited, so a page that stands open must not do it on every tick.
	if web.Shows(r, setupRegion) {
		asking.Go(func() { v.models, _ = runtime.ListModels(ctx, &runtimev1.ListModelsRequest{Caller: who}) })
	}
	asking.Go(func() {
		v.threads, _ = runtime.ListThreads(ctx, &runtimev1.ListThreadsRequest{Caller: who, Limit: recent})
	})
	asking.Go(func() { v.usage, _ = runtime.ListUsage(ctx, &runtimev1.ListUsageRequest{Caller: who, Days: chartDays}) })
	asking.Go(func() { v.trail, _ = audit.Search(ctx, &auditv1.SearchRequest{Caller: who, Limit: 10 * recent}) })
	asking.Wait()
	v.config = o.deps.Config.Current()
	return v
}
