// Package web is what every page of the dashboard passes through. No handler
// runs for someone without its role, or for a request that another site made,
// and no answer leaves without the headers that keep foreign content out.
package web

import (
	"context"
	"net/http"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/dashboard/ui"
)

// Handler answers a request, whose form is already parsed. If it returns an
// error, having written nothing, the person is shown that; see Refuse.
type Handler func(w http.ResponseWriter, r *http.Request) error

// Access is whom a route admits.
type Access int

// The kinds of access.
const (
	ForAnybody Access = iota
	ForPeople
	ForAdmins
)

// Route is one registered pattern, as http.ServeMux writes them.
type Route struct {
	Pattern string
	Access  Access
}

// Routes is the dashboard's handler. Everything is registered before it serves.
type Routes struct {
	deps    service.Deps
	people  authv1.PeopleServiceClient
	waiting counter
	seats   seats
	mux     *http.ServeMux
	routes  []Route
	assets  assets
	// subjects holds the NATS subjects that announce each topic.
	subjects map[ui.Topic][]string
	open     context.Context
	close    context.CancelFunc
}

// New returns routes that serve the common assets and events.
func New(deps service.Deps) *Routes {
	rs := &Routes{
		deps: deps, people: authv1.NewPeopleServiceClient(deps.RPC.Conn(rpc.Auth)), waiting: newCounter(deps.RPC),
		mux: http.NewServeMux(), assets: assets{}, subjects: map[ui.Topic][]string{}, seats: seats{taken: map[string]int{}},
	}
	rs.open, rs.close = context.WithCancel(context.Background())
	rs.Assets(ui.Assets)
	rs.Topic(ui.ApprovalsChanged, bus.ApprovalRequested, bus.ApprovalDecided)
	rs.Topic(ui.ToolsChanged, bus.ToolsChanged)
	rs.Topic(ui.VaultChanged, bus.VaultChanged)
	rs.mux.Handle("GET /assets/{name}", rs.assets)
	rs.mux.Handle("/", rs.guard(ForPeople, func(http.ResponseWriter, *http.Request) error {
		return status.Error(codes.NotFound, "There is no such page.")
	}))
	rs.Person("GET /events", func(w http.ResponseWriter, r *http.Request) error { return rs.Stream(w, r, nil) })
	return rs
}

// Anybody registers a handler that needs no sign-in. Caller may be nil in it.
func (rs *Routes) Anybody(pattern string, h Handler) { rs.add(Route{pattern, ForAnybody}, h) }

// Person registers a handler for members and administrators.
func (rs *Routes) Person(pattern string, h Handler) { rs.add(Route{pattern, ForPeople}, h) }

// Admin registers a handler for administrators.
func (rs *Routes) Admin(pattern string, h Handler) { rs.add(Route{pattern, ForAdmins}, h) }

func (rs *Routes) add(route Route, h Handler) {
	rs.routes = append(rs.routes, route)
	rs.mux.Handle(route.Pattern, rs.guard(route.Access, h))
}

// Topic lets an administrator's Live regions follow the messages on NATS subjects.
func (rs *Routes) Topic(topic ui.Topic, subjects ...string) { rs.subjects[topic] = subjects }

// List returns what has been registered.
func (rs *Routes) List() []Route { return rs.routes }

// EndStreams ends every stream, so that an open page does not hold up a shutdown.
func (rs *Routes) EndStreams() { rs.close() }

func (rs *Routes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	protect(w.Header())
	rs.mux.ServeHTTP(w, r)
}

func (rs *Routes) guard(access Access, h Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		who, err := rs.identify(r)
		r = r.WithContext(rs.framed(r, who))
		if err == nil && who == nil && access != ForAnybody {
			askToSignIn(w, r)
			return
		}
		if err == nil {
			err = admit(r, access)
		}
		if err == nil {
			err = h(w, r)
		}
		if err != nil {
			rs.fail(w, r, err)
		}
	}
}

// identify returns nil for a request with no good cookie.
func (rs *Routes) identify(r *http.Request) (*callerv1.Caller, error) {
	cookie := Session(r)
	if cookie == "" {
		return nil, nil
	}
	resp, err := rs.people.VerifySession(r.Context(), &authv1.VerifySessionRequest{Cookie: cookie})
	if status.Code(err) == codes.Unauthenticated {
		return nil, nil
	}
	return resp.GetCaller(), err
}

func admit(r *http.Request, access Access) error {
	if isCrossSite(r) {
		return status.Error(codes.PermissionDenied, "This request came from another site, so it was refused.")
	}
	if access == ForAdmins && !caller.IsAdmin(Caller(r)) {
		return status.Error(codes.PermissionDenied, "This is for administrators. Ask one of them to do it, or to change your role.")
	}
	return parseForm(r)
}

type callerKey struct{}

// Caller is the signed-in person.
func Caller(r *http.Request) *callerv1.Caller {
	who, _ := r.Context().Value(callerKey{}).(*callerv1.Caller)
	return who
}

func (rs *Routes) framed(r *http.Request, who *callerv1.Caller) context.Context {
	return ui.WithFrame(context.WithValue(r.Context(), callerKey{}, who), ui.Frame{
		Caller: who, Path: r.URL.Path, Asset: rs.assets.address,
		Waiting: sync.OnceValue(func() int { return rs.waiting.count(r.Context(), who) }),
	})
}
