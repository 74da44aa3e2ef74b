// Package servers is the dashboard's pages on MCP servers: how they stand, and
// adding, steering, signing in to and trying them.
//
// A page names what an entry of mcp.json holds, and never shows its values.
package servers

import (
	"context"
	"embed"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configedit"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/dashboard/ui"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const (
	root = "/servers"
	// A restart that takes longer goes on, and the page follows it.
	restartWithin = 15 * time.Second
)

//go:embed assets
var assets embed.FS

type pages struct {
	node     rpc.Node
	host     mcphostv1.HostServiceClient
	registry registryv1.RegistryServiceClient
	files    configv1.ConfigServiceClient
	config   *configedit.Client
}

// Mount registers the pages.
func Mount(routes *web.Routes, deps service.Deps) {
	p := &pages{
		node: deps.RPC, config: configedit.NewClient(deps), host: mcphostv1.NewHostServiceClient(deps.RPC.Conn(rpc.MCPHost)),
		registry: registryv1.NewRegistryServiceClient(deps.RPC.Conn(rpc.Registry)), files: configv1.NewConfigServiceClient(deps.RPC.Conn(rpc.Config)),
	}
	routes.Assets(assets)
	routes.Admin("GET /servers", p.list)
	routes.Admin("POST /servers", p.add)
	routes.Admin("GET /servers/{name}", p.showTools)
	routes.Admin("GET /servers/{name}/logs", p.showLog)
	routes.Admin("GET /servers/{name}/doctor", p.showDoctor)
	routes.Admin("POST /servers/{name}/doctor", p.diagnose)
	routes.Admin("POST /servers/{name}/restart", p.restart)
	routes.Admin("POST /servers/{name}/remove", p.remove)
	routes.Admin("POST /servers/{name}/accept", p.accept)
	routes.Admin("GET /servers/{name}/try", p.showTrial)
	routes.Admin("POST /servers/{name}/try", p.try)
	routes.Admin("POST /servers/{name}/signin", p.beginSignIn)
	routes.Admin("GET /servers/{name}/callback", p.finishSignIn)
	routes.Admin("POST /servers/{name}/signout", p.signOut)
}

// pathOf is the address of a server's page.
func pathOf(name string) string { return root + "/" + url.PathEscape(name) }

func page(title string) ui.Page { return ui.Page{Title: title, Assets: []string{"servers.css"}} }

// listing is every global server.
type listing struct {
	*mcphostv1.ListServersResponse
	// changed counts each server's tools whose change is not accepted.
	changed map[string]int
	// problems are those of mcp.json that no server's row shows.
	problems []string
}

func fileProblems(cfg *config.Config) []string {
	faults := slices.Collect(maps.Values(cfg.Faults))
	return slices.DeleteFunc(slices.Clone(cfg.Problems), func(problem string) bool {
		return !strings.Contains(problem, "/mcp.json:") || slices.ContainsFunc(faults, func(fault string) bool { return strings.Contains(problem, fault) })
	})
}

func (p *pages) list(w http.ResponseWriter, r *http.Request) error {
	if r.Form.Has("add") {
		return web.Render(w, r, addPage(r.FormValue("add")))
	}
	cfg := p.config.Fresh(r.Context(), web.Caller(r))
	servers, err := p.host.ListServers(r.Context(), &mcphostv1.ListServersRequest{Caller: web.Caller(r)})
	if err != nil {
		return err
	}
	tools, err := p.registry.ListServerTools(r.Context(), &registryv1.ListServerToolsRequest{Caller: web.Caller(r), ChangedOnly: true})
	if err != nil {
		return err
	}
	l := listing{servers, map[string]int{}, fileProblems(cfg)}
	for _, t := range tools.GetTools() {
		l.changed[t.GetRef().GetServer()]++
	}
	return web.Render(w, r, listPage(l))
}

// server is what every page about one server shows.
type server struct {
	*mcphostv1.Server
	entry outline
	// path is its page, and callback where its sign-in returns to.
	path, callback string
}

func (p *pages) server(r *http.Request) (server, error) {
	name, cfg := r.PathValue("name"), p.config.Fresh(r.Context(), web.Caller(r))
	all, err := p.host.ListServers(r.Context(), &mcphostv1.ListServersRequest{Caller: web.Caller(r)})
	if err != nil {
		return server{}, err
	}
	i := slices.IndexFunc(all.GetServers(), func(s *mcphostv1.Server) bool { return s.GetName() == name })
	if i < 0 {
		return server{}, status.Errorf(codes.NotFound, "There is no MCP server named %.200q. It may have been removed.", name)
	}
	return server{Server: all.GetServers()[i], entry: outline{cfg.Servers[name]}, path: pathOf(name), callback: callbackOf(r)}, nil
}

func (p *pages) restart(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), restartWithin)
	defer cancel()
	name := r.PathValue("name")
	resp, err := p.host.Restart(ctx, &mcphostv1.RestartRequest{Caller: web.Caller(r), Name: name})
	switch state := resp.GetServer().GetState(); {
	case ctx.Err() != nil:
		return web.Done(w, r, web.Here(r, pathOf(name)), name+" has not come back yet.")
	case err != nil:
		return err
	case state != mcphostv1.State_STATE_READY:
		return status.Errorf(codes.FailedPrecondition, "%s did not come back: %s", name, problemOf(resp.GetServer()))
	}
	return web.Done(w, r, web.Here(r, pathOf(name)), name+" is ready, with "+ui.Count(int(resp.GetServer().GetTools()), "tool")+".")
}

func (p *pages) remove(w http.ResponseWriter, r *http.Request) error {
	who, name := web.Caller(r), r.PathValue("name")
	_, err := p.files.RemoveServer(r.Context(), &configv1.RemoveServerRequest{Caller: who, Name: name})
	if err = p.config.Settle(r.Context(), who, err); err != nil {
		return err
	}
	return web.Done(w, r, root, "Removed "+name+".")
}
