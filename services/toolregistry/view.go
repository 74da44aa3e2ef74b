package toolregistry

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/digest"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

const (
	cachedViews   = 1024
	bytesPerToken = 4
)

// view is a catalog as one policy sees it.
type view struct {
	version string
	policy  policy
	tools   []*tool
	// overBudget means that the model searches for the servers' tools.
	overBudget bool
	search     func() *searchIndex
}

type viewKey struct {
	revision uint64
	agent    string
	outside  bool
	profile  config.Profile
}

func (c *catalog) view(revision uint64, p policy) *view {
	key := viewKey{revision, p.name, p.outside, p.profile}
	if v, ok := c.views.Get(key); ok {
		return v
	}
	v := &view{version: digest.Of(c.version, fmt.Sprint(key)), policy: p}
	size := 0
	for _, t := range c.tools {
		if p.reaches(t) {
			v.tools = append(v.tools, t)
			size += len(t.name) + len(t.spec.GetDescription()) + len(t.spec.GetInputSchema())
		}
	}
	v.overBudget = p.agent.ToolBudgetTokens > 0 && size/bytesPerToken > p.agent.ToolBudgetTokens
	v.search = sync.OnceValue(func() *searchIndex { return newSearchIndex(v.tools) })
	c.views.Add(key, v)
	return v
}

func (v *view) list(forModel bool) (listed []*registryv1.CatalogTool) {
	searches := forModel && v.overBudget
	for _, t := range v.tools {
		if !searches || t.ref.GetServer() == "" {
			entry := t.listed()
			entry.NeedsApproval = v.policy.asks(t) != askNever
			listed = append(listed, entry)
		}
	}
	if searches {
		listed = append(listed, searchTools(v.tools)...)
	}
	return listed
}

func (g *gate) ListTools(ctx context.Context, req *registryv1.ListToolsRequest) (*registryv1.ListToolsResponse, error) {
	if req.GetFresh() {
		if _, err := g.catalogs.fresh(ctx, req.GetProject()); err != nil {
			return nil, err
		}
	}
	cat, err := g.catalogs.await(ctx, req.GetProject(), func(c *catalog) time.Time {
		_, until := c.startingServers(req.GetPatience().AsDuration())
		return until
	})
	if err != nil {
		return nil, err
	}
	cfg := g.config.Current()
	p, ok := policyFor(cfg, req.GetCaller(), req.GetAgent())
	if !ok {
		return nil, status.Errorf(codes.NotFound, "there is no agent %.80q for this caller; `parley agents list` shows them", req.GetAgent())
	}
	v := cat.view(cfg.Revision, p)
	resp := &registryv1.ListToolsResponse{Version: v.version}
	resp.Starting, _ = cat.startingServers(math.MaxInt64)
	if v.version != req.GetHaveVersion() {
		resp.Tools = v.list(req.GetForModel())
	}
	if req.GetFresh() {
		resp.Unmatched = slices.DeleteFunc(append(slices.Sorted(maps.Keys(p.agent.Security.Tools)), p.agent.DisabledTools...), func(glob string) bool {
			return slices.ContainsFunc(cat.tools, func(t *tool) bool { return t.matches([]string{glob}) })
		})
	}
	return resp, nil
}

func (g *gate) AcceptTool(ctx context.Context, req *registryv1.AcceptToolRequest) (*registryv1.AcceptToolResponse, error) {
	cat, err := g.catalogs.fresh(ctx, req.GetProject())
	if err != nil {
		return nil, err
	}
	defer g.bus.Announce(bus.ToolsChanged, &toolv1.Changed{Provider: rpc.Registry})
	defer g.catalogs.changes.Add(1)
	resp, known := &registryv1.AcceptToolResponse{}, false
	for _, t := range cat.tools {
		if t.name != req.GetName() && t.ref.GetServer() != req.GetName() {
			continue
		}
		if known = true; t.change == "" {
			continue
		}
		if seen := req.GetChangeDigest(); seen != "" && seen != digest.Of(t.change) {
			return nil, status.Errorf(codes.Aborted, "%s has changed again; look at it as it is now", t.name)
		}
		record := auditlog.By(req.GetCaller(), "tool.accepted", t.name)
		record.Detail = t.change
		if err := g.audit.Write(ctx, record); err != nil {
			return nil, err
		}
		if err := g.catalogs.pins.accept(ctx, t); err != nil {
			return nil, err
		}
		resp.Tools = append(resp.Tools, t.listed())
	}
	if !known {
		return nil, status.Errorf(codes.NotFound, "there is no tool or server %q; `parley tools list` shows them", req.GetName())
	}
	return resp, nil
}
