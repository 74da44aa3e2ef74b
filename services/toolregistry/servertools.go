package toolregistry

import (
	"context"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

func (g *gate) ListServerTools(ctx context.Context, req *registryv1.ListServerToolsRequest) (*registryv1.ListServerToolsResponse, error) {
	cat, err := g.catalogs.fresh(ctx, "")
	if err != nil {
		return nil, err
	}
	resp := &registryv1.ListServerToolsResponse{}
	for _, t := range cat.tools {
		server := t.ref.GetServer()
		if server != "" && (req.GetServer() == "" || req.GetServer() == server) && (t.change != "" || !req.GetChangedOnly()) {
			resp.Tools = append(resp.Tools, t.listed())
		}
	}
	return resp, nil
}
