package mcphost

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

// serverID has an empty project for a global server.
type serverID struct{ project, name string }

func (id serverID) key() string { return digest.Of(id.project, id.name) }

func (id serverID) ref() *mcphostv1.ServerRef {
	return &mcphostv1.ServerRef{Project: id.project, Name: id.name}
}

// server is one supervised MCP server. It outlasts its processes and edits to
// its entry.
type server struct {
	id       serverID
	deps     service.Deps
	catalogs catalogs
	log      *serverLog
	// wanted ends when the server is closed.
	wanted  context.Context
	dismiss context.CancelFunc

	mu      sync.Mutex
	status  *status
	sighted sighting
	// life ends when the server is to start over. Whatever the supervisor
	// learns in a life that has ended is dropped.
	life    context.Context
	endLife context.CancelFunc
}

// newServer reads the server's stored catalog, for which alone it uses ctx.
func (f *fleet) newServer(ctx context.Context, id serverID, entry *settings) *server {
	s := &server{id: id, deps: f.deps, catalogs: f.catalogs, log: newServerLog(f.deps, id), endLife: func() {}}
	s.wanted, s.dismiss = context.WithCancel(context.Background())
	s.status = &status{settings: entry, away: f.leases != nil, replaced: make(chan struct{})}
	s.begin(func(st *status) { st.catalog = f.catalogs.recall(ctx, id, entry) })
	return s
}

func (s *server) current() *status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

// publish replaces the status with a changed copy. The lock must be held.
func (s *server) publish(change func(*status)) {
	last := s.status
	next := *last
	next.replaced = make(chan struct{})
	change(&next)
	if next.catalog != last.catalog || !slices.Equal(next.settings.ReadOnly, last.settings.ReadOnly) {
		next.offer = offered(next.catalog, next.settings.ReadOnly)
	}
	s.status = &next
	close(last.replaced)
	if next.state != last.state || next.catalog != last.catalog || next.offer.digest != last.offer.digest || next.holder != last.holder {
		announce(s.deps.Bus)
	}
}

func announce(conn *bus.Conn) {
	conn.Announce(bus.ToolsChanged, &toolv1.Changed{Provider: rpc.MCPHost})
}

// report publishes what the supervisor learnt, unless that life has ended.
func (s *server) report(life context.Context, change func(*status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if life.Err() == nil {
		s.publish(change)
	}
}

// begin ends the present life and starts the next. The lock must be held.
func (s *server) begin(change func(*status)) {
	if s.wanted.Err() != nil {
		return
	}
	s.endLife()
	s.life, s.endLife = context.WithCancel(context.Background())
	s.publish(func(st *status) {
		st.state, st.problem, st.began, st.link = starting, "", time.Now(), nil
		if change(st); st.settings.unusable() {
			st.state, st.problem = failed, st.settings.fault
		} else if st.settings.Disabled {
			st.state = disabled
		}
	})
}

// configure restarts the server only if a running one could not take the change.
func (s *server) configure(entry *settings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch last := s.status; {
	case entry.launch != last.settings.launch:
		s.begin(func(st *status) { st.settings, st.catalog = entry, nil })
	case entry.Disabled != last.settings.Disabled, entry.unusable() && entry.fault != last.settings.fault,
		entry.StartTimeoutSeconds != last.settings.StartTimeoutSeconds && (last.state == failed || last.state == starting):
		s.begin(func(st *status) { st.settings = entry })
	default:
		s.publish(func(st *status) { st.settings = entry })
	}
}

// restart starts the server over if it is in one of the states, or in any if none is named.
func (s *server) restart(states ...mcphostv1.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(states) == 0 || slices.Contains(states, s.status.state) {
		s.begin(func(st *status) { st.afresh = len(states) == 0 })
	}
}

func (s *server) secretChanged(name string) {
	if st := s.current(); !st.away && st.settings.names(name) {
		s.log.note("the secret %s changed", name)
		s.restart(starting, ready, failed, needsLogin)
	}
}

// close ends the server for good, once its calls in flight have finished.
func (s *server) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dismiss()
	s.endLife()
	s.publish(func(st *status) {
		st.state, st.problem, st.link = failed, "it was removed from the configuration, or Parley is stopping", nil
		st.away = false
	})
}
