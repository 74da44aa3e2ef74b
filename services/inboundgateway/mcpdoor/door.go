// Package mcpdoor serves MCP over Streamable HTTP, in every revision and with
// no sessions, so that any replica answers any request. It answers tools/call
// itself, on raw bytes, and leaves negotiation and listing to the SDK.
package mcpdoor

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

const doorName = "mcp"

// Door is the MCP door.
type Door struct {
	porch    *door.Porch
	runtime  runtimev1.RuntimeServiceClient
	listings *listings
}

// Mount adds the door's addresses to routes.
func Mount(routes *http.ServeMux, deps service.Deps, porch *door.Porch) {
	d := &Door{porch: porch, listings: newListings(), runtime: runtimev1.NewRuntimeServiceClient(deps.RPC.Conn(rpc.Runtime))}
	describe := func(path string) http.Handler {
		return d.ifOpen(func(w http.ResponseWriter, r *http.Request) { porch.ServeMetadata(w, r, path, "agents:*") })
	}
	for _, path := range []string{"/api/mcp", "/mcp"} {
		routes.Handle(path, d.ifOpen(d.serve))
		routes.Handle(path+"/{$}", d.ifOpen(d.serve))
		routes.Handle("GET "+door.MetadataPath+path, describe(path))
	}
	routes.Handle("GET "+door.MetadataPath, describe(""))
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
	switch {
	case failure != nil:
		call.fail(w, failure)
	case call.Method == "tools/call":
		d.call(&exchange{Visit: visit, w: w, call: call})
	default:
		r.Body = io.NopCloser(bytes.NewReader(body))
		d.listings.handler(reachable(d.porch.Config.Current(), visit.Caller)).ServeHTTP(w, r)
	}
}
