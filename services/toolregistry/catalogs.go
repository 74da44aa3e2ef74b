package toolregistry

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

const (
	cachedProjects = 64
	// A catalog this old is pulled again, in case an event was lost.
	maxCatalogAge = 5 * time.Second
	// A provider that takes longer is taken to have the tools that it last had.
	pullWithin = time.Second
)

// catalogs keeps a current catalog for each project in use.
type catalogs struct {
	providers providers
	pins      *pins
	config    *config.Live
	log       hclog.Logger
	// changes counts the events that outdate every catalog.
	changes  atomic.Uint64
	projects *lru.Cache[string, *shelf]
}

// shelf holds one project's catalog and what it was built from.
type shelf struct {
	latest atomic.Pointer[pull]

	mu      sync.Mutex // held while pulling
	pulled  map[string]*toolv1.ListToolsResponse
	checked map[refKey]*checkedSet
}

type pull struct {
	catalog *catalog
	began   time.Time
	changes uint64
	// revision is that of the configuration which the providers were asked to have.
	revision uint64
}

func newCatalogs(providers providers, pins *pins, config *config.Live, log hclog.Logger) *catalogs {
	projects, _ := lru.New[string, *shelf](cachedProjects) // fails only for a size below 1
	return &catalogs{providers: providers, pins: pins, config: config, log: log, projects: projects}
}

// keepCurrent pulls the global catalog when a provider says that it changed,
// so that calls rarely wait for a pull and a changed definition is audited at once.
func (c *catalogs) keepCurrent(ctx context.Context, conn *bus.Conn) error {
	changed := make(chan struct{}, 1)
	err := bus.Listen(ctx, conn, bus.ToolsChanged, func(*toolv1.Changed) {
		c.changes.Add(1)
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	for err == nil && ctx.Err() == nil {
		if _, err := c.fresh(ctx, ""); err != nil {
			c.log.Debug("could not pull the catalog", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(maxCatalogAge / 2):
		}
	}
	return err
}

func (c *catalogs) current(ctx context.Context, project string) (*catalog, error) {
	return c.since(ctx, project, time.Now().Add(-maxCatalogAge))
}

func (c *catalogs) fresh(ctx context.Context, project string) (*catalog, error) {
	return c.since(ctx, project, time.Now())
}

// since returns a catalog whose pull began after oldest, after the last event,
// and under the configuration in force. So a change does not wait for its event.
func (c *catalogs) since(ctx context.Context, project string, oldest time.Time) (*catalog, error) {
	s, ok := c.projects.Get(project)
	if !ok {
		s = &shelf{pulled: map[string]*toolv1.ListToolsResponse{}}
		c.projects.Add(project, s)
	}
	changes, revision := c.changes.Load(), c.config.Current().Revision
	serves := func(p *pull) bool {
		return p != nil && p.changes >= changes && p.revision >= revision && p.began.After(oldest)
	}
	if p := s.latest.Load(); serves(p) {
		return p.catalog, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.latest.Load(); serves(p) {
		return p.catalog, nil
	}
	return c.pull(ctx, project, s)
}

func (c *catalogs) pull(ctx context.Context, project string, s *shelf) (*catalog, error) {
	next := &pull{began: time.Now(), changes: c.changes.Load(), revision: c.config.Current().Revision}
	order := slices.Sorted(maps.Keys(c.providers))
	var sets []*checkedSet
	checked := map[refKey]*checkedSet{}
	for _, provider := range order {
		if provider == rpc.Auth || provider == rpc.Config {
			c.askOnce(ctx, provider, s)
		} else if err := c.ask(ctx, provider, project, s); err != nil {
			return nil, fmt.Errorf("list the tools of %s: %w", provider, err)
		}
		for _, source := range s.pulled[provider].GetSets() {
			key := refKey{provider: provider, project: source.GetProject(), server: source.GetServer()}
			set, err := c.pins.check(ctx, key, source, s.checked[key])
			if err != nil {
				return nil, err
			}
			sets, checked[key] = append(sets, set), set
		}
	}
	s.checked = checked
	version := versionOf(s.pulled, order, sets)
	switch last := s.latest.Load(); {
	case last == nil:
		next.catalog = newCatalog(version, sets)
	case last.catalog.version == version:
		next.catalog = last.catalog
	default:
		next.catalog = newCatalog(version, sets)
		defer close(last.catalog.replaced)
	}
	s.latest.Store(next)
	return next.catalog, nil
}

// ask waits for a provider that has never answered, since a turn without its
// tools would go wrong, unless the configuration shows that it has none.
func (c *catalogs) ask(parent context.Context, provider, project string, s *shelf) error {
	if s.pulled[provider] == nil && provider == rpc.Outbound && len(c.config.Current().RemoteUsers()) == 0 {
		s.pulled[provider] = &toolv1.ListToolsResponse{}
	}
	ctx, last := parent, s.pulled[provider]
	if last != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, pullWithin)
		defer cancel()
	}
	resp, err := c.providers.client(provider).ListTools(ctx, &toolv1.ListToolsRequest{
		Project: project, HaveVersion: last.GetVersion(), ConfigRevision: c.config.Current().Revision,
	})
	switch {
	case err != nil && last != nil && parent.Err() == nil:
		return nil
	case err == nil && (last == nil || resp.GetVersion() != last.GetVersion()):
		s.pulled[provider] = resp
	}
	return err
}

// askOnce is ask for a provider whose tools never change, and without which
// turns go on. The next pull makes up for a failure.
func (c *catalogs) askOnce(ctx context.Context, provider string, s *shelf) {
	if s.pulled[provider] != nil {
		return
	}
	if provider == rpc.Config { // the one service that may be down while Parley is ready
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, pullWithin)
		defer cancel()
	}
	if resp, err := c.providers.client(provider).ListTools(ctx, &toolv1.ListToolsRequest{}); err == nil {
		s.pulled[provider] = resp
	}
}

// await returns the first catalog for which waiting gives a time that has passed.
func (c *catalogs) await(ctx context.Context, project string, waiting func(*catalog) (until time.Time)) (*catalog, error) {
	for {
		cat, err := c.current(ctx, project)
		if err != nil {
			return nil, err
		}
		left := time.Until(waiting(cat))
		if left <= 0 {
			return cat, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-cat.replaced:
		case <-time.After(min(left, 50*time.Millisecond)): // a project's catalog is pulled only when asked for
		}
	}
}
