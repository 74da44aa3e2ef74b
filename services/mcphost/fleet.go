package mcphost

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/mcphost/lease"
)

const (
	// A project's servers stop when nobody has asked for them for this long.
	projectIdle = 30 * time.Minute
	// Calls in flight have this long to finish when Parley stops, and longer
	// when one replica stops and another goes on.
	shutdownGrace, drainGrace = 2 * time.Second, 20 * time.Second
	// A stored catalog that takes longer to read is done without.
	recallWithin = 500 * time.Millisecond
)

// fleet keeps one server for each entry of the global file, and of the
// projects in use.
type fleet struct {
	deps     service.Deps
	catalogs catalogs
	roster   atomic.Pointer[roster]
	// leases is nil in a single process.
	leases *lease.Registry

	mu      sync.Mutex // held while the roster is replaced
	closed  bool
	running sync.WaitGroup
	// overdue ends when calls in flight are no longer waited for.
	overdue context.Context
	giveUp  context.CancelFunc
}

// roster is the fleet under one configuration. It does not change.
type roster struct {
	config *config.Config
	// groups is by project, with the global servers under "".
	groups map[string]group
}

type group struct {
	servers map[string]*server
	// used is when it was last asked for, in Unix seconds.
	used *atomic.Int64
}

func newFleet(deps service.Deps) *fleet {
	f := &fleet{deps: deps, catalogs: newCatalogs(deps)}
	f.overdue, f.giveUp = context.WithCancel(context.Background())
	f.roster.Store(&roster{})
	return f
}

// follow keeps to the configuration until ctx ends.
func (f *fleet) follow(ctx context.Context) {
	for ctx.Err() == nil {
		_, replaced := f.deps.Config.Watch()
		f.reconcile("", time.Now())
		select {
		case <-ctx.Done():
		case <-replaced:
		case <-time.After(time.Minute):
		}
	}
}

// close returns once every server has ended.
func (f *fleet) close() {
	f.mu.Lock()
	f.closed = true
	for s := range f.roster.Load().all {
		s.close()
	}
	f.mu.Unlock()
	defer time.AfterFunc(shutdownGrace, f.giveUp).Stop()
	f.running.Wait()
}

// current returns the roster for the configuration in force, with the project's
// servers in it if the project is trusted.
func (f *fleet) current(project string) *roster {
	r, cfg, now := f.roster.Load(), f.deps.Config.Current(), time.Now()
	g, present := r.groups[project]
	if present {
		g.used.Store(now.Unix())
	}
	if _, trusted := cfg.Projects[project]; r.config != cfg || trusted && !present {
		return f.reconcile(project, now)
	}
	return r
}

// reconcile starts, changes and stops servers to match the configuration.
func (f *fleet) reconcile(wanted string, now time.Time) *roster {
	f.mu.Lock()
	defer f.mu.Unlock()
	last := f.roster.Load()
	if f.closed {
		return last
	}
	ctx, cancel := context.WithTimeout(f.overdue, recallWithin)
	defer cancel()
	next := &roster{config: f.deps.Config.Current(), groups: map[string]group{}}
	next.groups[""] = f.regroup(ctx, "", last.groups[""], config.Project{Servers: next.config.Servers, Faults: next.config.Faults})
	for project, file := range next.config.Projects {
		if g, present := last.groups[project]; project == wanted || present && g.inUse(now) {
			next.groups[project] = f.regroup(ctx, project, g, file)
		}
	}
	f.roster.Store(next)
	for s := range last.all {
		if next.find(s.id) == nil {
			f.dismiss(ctx, s, next.config)
		}
	}
	return next
}

func (f *fleet) regroup(ctx context.Context, project string, last group, file config.Project) group {
	next := group{servers: map[string]*server{}, used: last.used}
	if next.used == nil {
		next.used = new(atomic.Int64)
		next.used.Store(time.Now().Unix())
	}
	for name, entry := range settingsOf(file) {
		s := last.servers[name]
		if s != nil {
			s.configure(entry)
		} else {
			s = f.newServer(ctx, serverID{project, name}, entry)
			f.running.Go(func() { s.supervise(f.overdue, f.leases) })
		}
		next.servers[name] = s
	}
	return next
}

// dismiss stops a server, and forgets it unless its project is merely unused.
func (f *fleet) dismiss(ctx context.Context, s *server, cfg *config.Config) {
	s.close()
	announce(f.deps.Bus)
	if _, configured := cfg.Projects[s.id.project].Servers[s.id.name]; !configured {
		f.catalogs.save(ctx, s.id, nil)
	}
}

func (f *fleet) secretChanged(name string) {
	for s := range f.current("").all {
		s.secretChanged(name)
	}
}

func (g group) inUse(now time.Time) bool {
	return now.Sub(time.Unix(g.used.Load(), 0)) < projectIdle ||
		slices.ContainsFunc(slices.Collect(maps.Values(g.servers)), (*server).busy)
}

func (r *roster) find(id serverID) *server { return r.groups[id.project].servers[id.name] }

func (r *roster) all(yield func(*server) bool) {
	for _, g := range r.groups {
		for _, s := range g.servers {
			if !yield(s) {
				return
			}
		}
	}
}

// view lists by name the global servers with a project's merged over them.
func (f *fleet) view(project string) []*server {
	r, merged := f.current(project), map[string]*server{}
	maps.Copy(merged, r.groups[""].servers)
	maps.Copy(merged, r.groups[project].servers)
	return slices.SortedFunc(maps.Values(merged), func(a, b *server) int { return strings.Compare(a.id.name, b.id.name) })
}
