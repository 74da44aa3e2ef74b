package mcphost

import (
	"context"
	"slices"
	"strconv"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/digest"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/secret"
)

// provider offers the servers' tools and the workspace tools to the gate.
type provider struct {
	toolv1.UnimplementedToolProviderServiceServer
	fleet      *fleet
	workspaces *workspaces
	mask       *secret.Mask
}

func (p *provider) ListTools(ctx context.Context, req *toolv1.ListToolsRequest) (*toolv1.ListToolsResponse, error) {
	if err := p.fleet.deps.Config.Wait(ctx, req.GetConfigRevision()); err != nil {
		return nil, err
	}
	var sets []*toolv1.ToolSet
	var parts []string
	library := false
	for _, s := range p.fleet.survey(ctx, req.GetProject()) {
		st := s.visible()
		set, version := &toolv1.ToolSet{Server: s.id.name, Project: s.id.project, Tools: st.tools(), Configuration: st.settings.launch}, st.offer.digest
		if st.state == starting && st.catalog == nil {
			set.StartingSince, version = timestamppb.New(st.began), strconv.FormatInt(st.began.UnixNano(), 10)
		}
		if len(set.Tools) > 0 || set.StartingSince != nil {
			sets, parts = append(sets, set), append(parts, s.id.project, s.id.name, set.Configuration, version)
		}
		library = library || hasResources(st) || hasPrompts(st)
	}
	builtIn := &toolv1.ToolSet{Tools: p.workspaces.offer.tools}
	sets, parts = append(sets, builtIn), append(parts, p.workspaces.offer.digest)
	if library {
		builtIn.Tools, parts = slices.Concat(builtIn.Tools, libraryTools()), append(parts, libraryVersion)
	}
	resp := &toolv1.ListToolsResponse{Version: digest.Of(parts...)}
	if resp.Version != req.GetHaveVersion() {
		resp.Sets = sets
	}
	return resp, nil
}

func (p *provider) Abandon(ctx context.Context, req *toolv1.AbandonRequest) (*toolv1.AbandonResponse, error) {
	id := serverOf(req.GetCall())
	if s := p.fleet.current(id.project).find(id); s != nil {
		ctx, cancel := context.WithTimeout(ctx, peekWithin)
		defer cancel()
		// A question does not outlive its holder, and otherwise expires.
		_, _ = s.do(ctx, &mcphostv1.Errand{Kind: &mcphostv1.Errand_Abandon{Abandon: req.GetCall().GetAnswer().GetState()}}, nil)
	}
	return &toolv1.AbandonResponse{}, nil
}

func serverOf(call *toolv1.CallRequest) serverID {
	return serverID{call.GetRef().GetProject(), call.GetRef().GetServer()}
}
