// Package agents is the pages that list, make, edit and remove agents.
//
// A form changes only the fields that the person changed, and never one that
// someone else has changed since. No page holds a credential from a file.
package agents

import (
	"context"
	"embed"
	"net/http"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configedit"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	remotev1 "github.com/parley-agents/parley/pkg/gen/parley/remote/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/dashboard/tokens"
	"github.com/parley-agents/parley/services/dashboard/ui"
	"github.com/parley-agents/parley/services/dashboard/web"
)

//go:embed agents.css
var assets embed.FS

// patience is how long a page waits for a service that it can do without.
const patience = 5 * time.Second

type pages struct {
	editor   *configedit.Client
	files    configv1.ConfigServiceClient
	registry registryv1.RegistryServiceClient
	runtime  runtimev1.RuntimeServiceClient
	remotes  remotev1.RemoteServiceClient
	vault    vaultv1.VaultServiceClient
	tokens   *tokens.Tokens
}

// Mount registers the pages. No agent's name starts with '_'.
func Mount(routes *web.Routes, deps service.Deps) {
	p := &pages{
		editor: configedit.NewClient(deps), tokens: tokens.New(deps),
		files:    configv1.NewConfigServiceClient(deps.RPC.Conn(rpc.Config)),
		registry: registryv1.NewRegistryServiceClient(deps.RPC.Conn(rpc.Registry)),
		runtime:  runtimev1.NewRuntimeServiceClient(deps.RPC.Conn(rpc.Runtime)),
		remotes:  remotev1.NewRemoteServiceClient(deps.RPC.Conn(rpc.Outbound)),
		vault:    vaultv1.NewVaultServiceClient(deps.RPC.Conn(rpc.Vault)),
	}
	routes.Assets(assets)
	routes.Admin("GET /agents", p.showList)
	routes.Admin("GET /agents/_chart", p.showChart)
	routes.Admin("GET /agents/_new", p.showNew)
	routes.Admin("POST /agents", p.add)
	routes.Admin("GET /agents/{name}", p.of(p.showOverview))
	routes.Admin("POST /agents/{name}", p.of(p.saveOverview))
	routes.Admin("POST /agents/{name}/remove", p.remove)
	routes.Admin("GET /agents/{name}/mcp", p.of(p.showMCP))
	routes.Admin("POST /agents/{name}/mcp", p.of(p.saveMCP))
	routes.Admin("GET /agents/{name}/advanced", p.of(showAdvanced))
	routes.Admin("POST /agents/{name}/advanced", p.of(p.saveEgress))
	routes.Admin("GET /agents/{name}/advanced/_new", p.of(p.showNewRemote))
	routes.Admin("POST /agents/{name}/advanced/_new", p.of(p.addRemote))
	routes.Admin("GET /agents/{name}/advanced/{remote}", p.of(p.showRemote))
	routes.Admin("POST /agents/{name}/advanced/{remote}", p.of(p.saveRemote))
	routes.Admin("POST /agents/{name}/advanced/{remote}/check", p.of(p.checkRemote))
	routes.Admin("POST /agents/{name}/advanced/{remote}/remove", p.of(p.removeRemote))
	routes.Admin("GET /agents/{name}/external", p.of(p.showExternal))
	routes.Admin("POST /agents/{name}/external", p.of(p.saveExternal))
	routes.Admin("POST /agents/{name}/external/door", p.of(p.openDoor))
}

// agent is one agent, and the configuration that it is a part of.
type agent struct {
	*config.Agent
	name string
	cfg  *config.Config
}

func pathOf(name string) string { return "/agents/" + name }

func (a agent) path(tab string) string { return pathOf(a.name) + tab }

func (a agent) state() configedit.State { return configedit.StateOf(a.Agent) }

func (p *pages) find(r *http.Request) (agent, error) {
	a := agent{name: r.PathValue("name"), cfg: p.editor.Fresh(r.Context(), web.Caller(r))}
	if a.Agent = a.cfg.Agents[a.name]; a.Agent == nil {
		return a, status.Errorf(codes.NotFound, "There is no agent %.80q. If it has a file, the list of agents says what is wrong with that.", a.name)
	}
	return a, nil
}

// of hands a handler the agent that the address names.
func (p *pages) of(handle func(http.ResponseWriter, *http.Request, agent) error) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		a, err := p.find(r)
		if err != nil {
			return err
		}
		return handle(w, r, a)
	}
}

// save puts a form's changes in force, and shows the page at next.
func (p *pages) save(w http.ResponseWriter, r *http.Request, f *form, next string) error {
	edits := f.edits()
	if len(edits) == 0 {
		return web.Done(w, r, next, "There was nothing to save.")
	}
	return p.answer(w, r, f, next, p.editor.UpdateAgent(r.Context(), web.Caller(r), r.PathValue("name"), edits...))
}

// answer reports how a form's edits went. After a clash, the form gets marks
// with which it can be saved again, and keeps what was typed.
func (p *pages) answer(w http.ResponseWriter, r *http.Request, f *form, next string, edited error) error {
	if edited == nil {
		return web.Done(w, r, next, "Saved.")
	}
	if status.Code(edited) == codes.Aborted && web.IsHTMX(r) {
		if a, err := p.find(r); err == nil {
			if clashes := f.rebase(a.state()); len(clashes) > 0 {
				return web.RenderStatus(w, r, http.StatusUnprocessableEntity, marks(f, clashes))
			}
		}
	}
	return f.explain(edited)
}

// tools lists what an agent ends up with.
func (p *pages) tools(r *http.Request, a agent) (*registryv1.ListToolsResponse, error) {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	return p.registry.ListTools(ctx, &registryv1.ListToolsRequest{Caller: web.Caller(r), Agent: a.name})
}

func titled(title string) ui.Page { return ui.Page{Title: title, Assets: []string{"agents.css"}} }
