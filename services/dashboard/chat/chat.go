// Package chat is conversations with agents: the threads, each turn with its
// timeline, and what a turn waits for. A turn belongs to the runtime, so a page
// may be closed, reloaded or opened twice at any moment.
package chat

import (
	"cmp"
	"crypto/rand"
	"embed"
	"maps"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/approval"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/turn"
	"github.com/parley-agents/parley/services/dashboard/web"
)

// A thread shows this many of the calls that it waits for, and the others as those are decided.
const shownWaits = 10

//go:embed chat.css chat.js
var files embed.FS

type pages struct {
	routes  *web.Routes
	config  *config.Live
	runtime runtimev1.RuntimeServiceClient
	inbox   registryv1.ApprovalServiceClient
}

// Mount adds the pages under /chat.
func Mount(routes *web.Routes, deps service.Deps) {
	p := pages{
		routes: routes, config: deps.Config,
		runtime: runtimev1.NewRuntimeServiceClient(deps.RPC.Conn(rpc.Runtime)), inbox: registryv1.NewApprovalServiceClient(deps.RPC.Conn(rpc.Registry)),
	}
	routes.Assets(files)
	routes.Person("GET /chat", p.begin)
	routes.Person("GET /chat/events", p.events)
	routes.Person("POST /chat/send", p.send)
	routes.Person("GET /chat/{key}", p.resume)
	routes.Person("POST /chat/{key}/stop", p.stop)
	routes.Person("GET /chat/{key}/turns", p.earlier)
	routes.Person("GET /chat/{key}/turns/{turn}", p.whole)
}

// screen is all that the chat page shows.
type screen struct {
	who    *callerv1.Caller
	thread *runtimev1.Thread
	// agents is offered for a thread that has no message yet.
	agents []string
	about  string
	list   threadList
	turns  history
	waits  *registryv1.WatchApprovalsResponse
}

func (s screen) isNew() bool { return s.thread.GetUpdated() == nil }

func (s screen) writable() bool {
	return s.thread.GetPrincipal() == s.who.GetPrincipal() && !turn.Reserved(s.thread.GetName())
}

// begin shows a thread that will exist once its first message is sent.
func (p pages) begin(w http.ResponseWriter, r *http.Request) error {
	s, agents := screen{who: web.Caller(r)}, p.config.Current().Agents
	s.agents = slices.DeleteFunc(slices.Sorted(maps.Keys(agents)), func(name string) bool { return !caller.MayUse(s.who, name) })
	if len(s.agents) == 0 {
		return web.Render(w, r, noAgentsPage())
	}
	usual := s.agents[max(0, slices.Index(s.agents, config.DefaultAgent))]
	agent, name := cmp.Or(r.FormValue("agent"), usual), "web-"+strings.ToLower(rand.Text()[:10])
	if !slices.Contains(s.agents, agent) {
		return status.Errorf(codes.NotFound, "You have no agent named %.100q. Chat lists the ones that you have.", agent)
	}
	s.thread = &runtimev1.Thread{Key: turn.ThreadKey(agent, s.who.GetPrincipal(), name), Name: name, Agent: agent, Principal: s.who.GetPrincipal()}
	s.about = agents[agent].Description
	return p.show(w, r, s)
}

func (p pages) resume(w http.ResponseWriter, r *http.Request) (err error) {
	s := screen{who: web.Caller(r)}
	if s.thread, err = p.thread(r); err != nil {
		return err
	}
	if web.IsRefresh(r) { // the turns are the stream's to keep up
		return p.show(w, r, s)
	}
	if s.turns, err = p.history(r, 0); err != nil {
		return err
	}
	if s.turns.unfinished() {
		s.waits, _ = approval.Page(r.Context(), p.inbox, waitsOf(s.who, s.thread.GetKey())) // the stream brings them too
	}
	return p.show(w, r, s)
}

func (p pages) show(w http.ResponseWriter, r *http.Request, s screen) (err error) {
	if s.list, err = p.threads(r); err != nil {
		return err
	}
	return web.Render(w, r, chatPage(s))
}

func (p pages) thread(r *http.Request) (*runtimev1.Thread, error) {
	found, err := p.runtime.ListThreads(r.Context(), &runtimev1.ListThreadsRequest{Caller: web.Caller(r), Search: r.PathValue("key"), Limit: 1})
	if err != nil {
		return nil, err
	} else if threads := found.GetThreads(); len(threads) > 0 && threads[0].GetKey() == r.PathValue("key") {
		return threads[0], nil
	}
	return nil, status.Error(codes.NotFound, "There is no such thread, or it is not yours to see. Chat lists the ones that are.")
}

func waitsOf(who *callerv1.Caller, key string) *registryv1.WatchApprovalsRequest {
	return &registryv1.WatchApprovalsRequest{Caller: who, ThreadKey: key, Limit: shownWaits}
}

func address(key string) string { return "/chat/" + key }

// nextAgent is whom a new chat begins with: this thread's agent if the thread is the person's own.
func (s screen) nextAgent() string {
	if s.writable() {
		return s.thread.GetAgent()
	}
	return ""
}
