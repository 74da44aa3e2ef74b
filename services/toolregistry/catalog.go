package toolregistry

import (
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/digest"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

// tool is one tool of a catalog.
type tool struct {
	spec        *toolv1.Tool
	ref         *toolv1.Ref
	name, plain string
	// effect discounts a read-only claim that nobody has accepted.
	effect toolv1.Effect
	// definition is what is pinned, and digest what an approval is bound to.
	definition []byte
	digest     string
	// change is the diff from the accepted definition, if there is one.
	change        string
	schemaChanged bool
	// library is set if it stands for a relay's request for resources or prompts.
	library *libraryMethod
}

func (t *tool) reads() bool { return t.effect == toolv1.Effect_EFFECT_READ }

// describe binds a call to t as it now is.
func (t *tool) describe(call *registryv1.Record) {
	call.Ref, call.Effect, call.Definition, call.Repeatable = t.ref, t.effect, t.digest, t.reads() || t.spec.GetDeduplicates()
}

// matches tries the plain name too, so that a rule in a file outlives the
// shortening of the name that it was written for.
func (t *tool) matches(globs []string) bool {
	return config.Matches(globs, t.name) || t.name != t.plain && config.Matches(globs, t.plain)
}

func (t *tool) listed() *registryv1.CatalogTool {
	return &registryv1.CatalogTool{
		Name: t.name, Description: t.spec.GetDescription(), InputSchema: t.spec.GetInputSchema(),
		Effect: t.effect, Ref: t.ref, Change: t.change,
	}
}

type refKey struct{ provider, project, server, tool string }

func keyOf(ref *toolv1.Ref) refKey {
	return refKey{ref.GetProvider(), ref.GetProject(), ref.GetServer(), ref.GetTool()}
}

// catalog is the tools of one project, or the global ones, at one moment. It
// never changes.
type catalog struct {
	version string
	tools   []*tool // by name
	byName  map[string]*tool
	byRef   map[refKey]*tool
	// starting says since when each server that was never seen has been starting.
	starting map[string]time.Time
	// replaced is closed when a newer catalog exists.
	replaced chan struct{}
	views    *lru.Cache[viewKey, *view]
}

func newCatalog(version string, sets []*checkedSet) *catalog {
	views, _ := lru.New[viewKey, *view](cachedViews) // fails only for a size below 1
	c := &catalog{
		version: version, byName: map[string]*tool{}, byRef: map[refKey]*tool{},
		starting: map[string]time.Time{}, replaced: make(chan struct{}), views: views,
	}
	for _, set := range sets {
		if since := set.source.GetStartingSince(); since != nil {
			c.starting[set.source.GetServer()] = since.AsTime()
		}
		for _, t := range set.tools {
			c.tools = append(c.tools, &t)
		}
	}
	render(c.tools)
	slices.SortFunc(c.tools, func(a, b *tool) int { return strings.Compare(a.name, b.name) })
	for _, t := range c.tools {
		c.byName[t.name], c.byRef[keyOf(t.ref)] = t, t
	}
	return c
}

// startingServers names the servers that have been starting for less than patience.
func (c *catalog) startingServers(patience time.Duration) (names []string, until time.Time) {
	for name, since := range c.starting {
		if end := since.Add(patience); time.Now().Before(end) {
			names = append(names, name)
			if end.After(until) {
				until = end
			}
		}
	}
	slices.Sort(names)
	return names, until
}

// awaits reports whether name may belong to a server that is still starting.
func (c *catalog) awaits(name string) bool {
	for server := range c.starting {
		prefix := plainName(&toolv1.Ref{Server: server})
		if strings.HasPrefix(name, prefix[:min(len(prefix), maxName-hashLength-1)]) {
			return true
		}
	}
	return false
}

func versionOf(pulled map[string]*toolv1.ListToolsResponse, order []string, sets []*checkedSet) string {
	var parts []string
	for _, provider := range order {
		parts = append(parts, pulled[provider].GetVersion())
	}
	for _, set := range sets {
		parts = append(parts, set.unaccepted...)
	}
	return digest.Of(parts...)
}
