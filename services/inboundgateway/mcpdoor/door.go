// Package mcpdoor serves MCP over Streamable HTTP, in every revision and with
// no sessions, so that any replica answers any request. It lists and calls
// tools itself, on raw bytes, and leaves negotiation to the SDK.
package mcpdoor

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/parley-agents/parley/pkg/endpoint"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

const doorName = "mcp"

// Door is the MCP door.
type Door struct {
	porch    *door.Porch
	runtime  runtimev1.RuntimeServiceClient
	registry registryv1.RegistryServiceClient
	holds    *holds
	// negotiators are by whether the caller reaches a re-published server.
	negotiators map[bool]func() http.Handler
}

// Mount adds the door's addresses to routes.
func Mount(routes *http.ServeMux, deps service.Deps, porch *door.Porch) *Door {
	d := &Door{
		porch: porch, negotiators: map[bool]func() http.Handler{false: negotiator(false), true: negotiator(true)},
		runtime:  runtimev1.NewRuntimeServiceClient(deps.RPC.Conn(rpc.Runtime)),
		registry: registryv1.NewRegistryServiceClient(deps.RPC.Conn(rpc.Registry)),
		holds:    &holds{bus: deps.Bus, open: map[string][]*heldCall{}},
	}
	describe := d.ifOpen(func(w http.ResponseWriter, r *http.Request) { porch.ServeMetadata(w, r, oauthwire.AllAgents) })
	for _, path := range []string{endpoint.MCPPath, endpoint.MCPPath + "/{$}", "/mcp", "/mcp/{$}"} {
		routes.Handle(path, d.ifOpen(d.serve))
		routes.Handle(door.MetadataPath+path, describe)
	}
	routes.Handle(door.MetadataPath, describe)
	return d
}

func (d *Door) ifOpen(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if d.porch.Config.Current().Deployment.ExternalAccess.MCP.Enabled {
			next(w, r)
		} else {
			http.NotFound(w, r)
		}
	})
}

func (d *Door) serve(w http.ResponseWriter, r *http.Request) {
	visit := d.porch.Admit(w, r, doorName, strings.TrimSuffix(r.URL.Path, "/"))
	if visit == nil {
		return
	}
	defer visit.Leave()
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "This server keeps no sessions: POST each message.", http.StatusMethodNotAllowed)
		return
	}
	body := visit.Body()
	if body == nil {
		return
	}
	call, failure := parseCall(r.Header, body)
	x, servers := &exchange{Visit: visit, w: w, call: call, step: 1}, republished(d.porch.Config.Current(), visit.Caller)
	switch {
	case failure != nil:
		call.fail(w, failure)
	case call.Method == methodCall:
		d.call(x, servers)
	case call.Method == methodList:
		d.list(x, r, servers)
	case call.Method == methodCancelled && call.ID == nil:
		d.holds.giveUp(holdKey(visit.Caller.GetPrincipal(), call.Params.RequestID))
		w.WriteHeader(http.StatusAccepted)
	case len(servers) > 0 && isLibrary(call.Method):
		d.relay(x, servers)
	default:
		r.Body = io.NopCloser(bytes.NewReader(body))
		d.negotiators[len(servers) > 0]().ServeHTTP(w, r)
	}
}
