// Package a2adoor serves each published agent over A2A: 1.0 and 0.3 over
// JSON-RPC, and 1.0 over HTTP+JSON. The SDK speaks the bindings; the runtime
// answers from its journal, so any replica serves any request.
package a2adoor

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	sdklog "github.com/a2aproject/a2a-go/v2/log"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/endpoint"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

const doorName = "a2a"

// Door is the A2A door.
type Door struct {
	porch *door.Porch
	// The SDK's handlers, one for each binding.
	current, legacy, rest http.Handler
	// The SDK logs only that a caller has gone.
	quiet *slog.Logger
}

// Mount adds the door's addresses to routes.
func Mount(routes *http.ServeMux, deps service.Deps, porch *door.Porch) {
	h := &handler{porch: porch, tasks: taskv1.NewTaskServiceClient(deps.RPC.Conn(rpc.Runtime))}
	options := []a2asrv.TransportOption{a2asrv.WithTransportKeepAlive(door.KeepAlive), a2asrv.WithTransportPanicHandler(func(p any) error {
		deps.Log.Error("panic at the A2A door", "panic", p)
		return a2a.ErrInternalError
	})}
	d := &Door{
		porch: porch, quiet: slog.New(slog.DiscardHandler),
		current: a2asrv.NewJSONRPCHandler(h, options...), legacy: a2av0.NewJSONRPCHandler(h, options...), rest: a2asrv.NewRESTHandler(h, options...),
	}
	const agent = endpoint.A2APrefix + "{agent}"
	routes.Handle(agent, d.ifPublished(d.serve))
	routes.Handle(agent+"/{operation...}", d.ifPublished(d.serve))
	// Some clients take any address with a path for the card's own.
	for _, path := range []string{endpoint.CardSuffix, "/.well-known/agent.json", "", "/{$}"} {
		routes.Handle("GET "+agent+path, d.ifPublished(d.serveCard))
	}
	routes.Handle(door.MetadataPath+agent, d.ifPublished(d.serveMetadata))
	routes.Handle(door.MetadataPath+agent+"/{$}", d.ifPublished(d.serveMetadata))
}

// published is all that an outside caller ever sees of an agent.
type published struct{ name, description string }

func (p published) path() string { return endpoint.A2APrefix + p.name }

func (p published) scope() string { return oauthwire.AgentScope(p.name) }

func (d *Door) ifPublished(next func(http.ResponseWriter, *http.Request, published)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("agent")
		if agent := d.porch.Config.Current().Published(doorName, name); agent != nil {
			next(w, r, published{name, agent.ExternalAccess.Description})
		} else {
			http.NotFound(w, r)
		}
	})
}

func (d *Door) serveMetadata(w http.ResponseWriter, r *http.Request, agent published) {
	d.porch.ServeMetadata(w, r, agent.scope(), oauthwire.AllAgents)
}

func (d *Door) serve(w http.ResponseWriter, r *http.Request, agent published) {
	visit := d.porch.Admit(w, r, doorName, agent.path())
	if visit == nil {
		return
	}
	defer visit.Leave()
	x := &exchange{Visit: visit, ResponseWriter: w, agent: agent.name, operation: r.PathValue("operation")}
	switch {
	case !caller.Names(visit.Caller, agent.name):
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`%s, error="insufficient_scope", scope=%q`, visit.Challenge(), agent.scope()))
		http.Error(w, "This token does not name this agent.", http.StatusForbidden)
	case x.isRPC() && r.Method != http.MethodPost:
		w.Header().Set("Allow", "GET, POST")
		http.Error(w, "POST JSON-RPC here, or GET the agent's card.", http.StatusMethodNotAllowed)
	default:
		if x.body = visit.Body(); x.body != nil {
			d.dispatch(x, r)
		}
	}
}

func (d *Door) dispatch(x *exchange, r *http.Request) {
	x.Header().Set("Content-Type", "application/json")
	if failure := x.negotiate(r); failure != nil {
		x.reject(failure)
		return
	}
	// The SDK sends a stream's refusal as an event unless plain JSON is acceptable too.
	r.Header.Add("Accept", "application/json")
	r = r.WithContext(context.WithValue(sdklog.AttachLogger(r.Context(), d.quiet), exchangeKey{}, x))
	x.body = withJSONNames(x.withParams())
	r.Body = io.NopCloser(bytes.NewReader(x.body))
	switch {
	case !x.isRPC():
		address := *r.URL
		address.Path, address.RawPath = "/"+x.operation, restOf(r.URL.EscapedPath())
		address.RawQuery = queryWithJSONNames(address.Query())
		r.URL = &address
		d.rest.ServeHTTP(x, r)
	case x.isLegacy():
		d.legacy.ServeHTTP(x, r)
	default:
		d.current.ServeHTTP(x, r)
	}
}

// restOf is what follows the agent's name in a path.
func restOf(path string) string {
	segments := strings.SplitN(path, "/", strings.Count(endpoint.A2APrefix, "/")+2)
	return "/" + segments[len(segments)-1]
}
