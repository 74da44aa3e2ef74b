package chat

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/parley-agents/parley/pkg/chat/termtext"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

func (s *session) tools(ctx context.Context) ([]*registryv1.CatalogTool, error) {
	resp, err := registryv1.NewRegistryServiceClient(s.Stack).ListTools(ctx, &registryv1.ListToolsRequest{
		Agent: s.Agent, Project: s.Project, Patience: durationpb.New(serverPatience), Fresh: true,
	})
	if starting := resp.GetStarting(); len(starting) > 0 {
		s.note("Still starting: %s.", strings.Join(starting, ", "))
	}
	return resp.GetTools(), err
}

// serverPatience is how long a server that was never seen before is waited for.
const serverPatience = 15 * time.Second

func (s *session) listTools(ctx context.Context, word string) error {
	tools, err := s.tools(ctx)
	if err != nil {
		return err
	}
	var entries []entry
	for _, t := range tools {
		if e := (entry{t.GetName(), t.GetDescription()}); strings.Contains(strings.ToLower(e.name+" "+e.about), strings.ToLower(word)) {
			if t.GetNeedsApproval() {
				e.name += " *"
			}
			entries = append(entries, e)
		}
	}
	s.list(entries)
	s.note("%d of %d tools. One with * asks first, unless a saved rule covers the call.", len(entries), len(tools))
	return nil
}

func (s *session) reloadTools(ctx context.Context) error {
	resp, err := mcphostv1.NewHostServiceClient(s.Stack).Reload(ctx, &mcphostv1.ReloadRequest{Project: s.Project})
	if err != nil {
		return err
	}
	tools, err := s.tools(ctx)
	if err == nil {
		s.note("%s", strings.Join(append(resp.GetChanges(), fmt.Sprintf("%s has %d tools.", s.Agent, len(tools))), "\n"))
	}
	return err
}

func (s *session) listServers(ctx context.Context) error {
	resp, err := mcphostv1.NewHostServiceClient(s.Stack).ListServers(ctx, &mcphostv1.ListServersRequest{Project: s.Project})
	var entries []entry
	for _, server := range resp.GetServers() {
		state := strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(server.GetState().String(), "STATE_")), "_", " ")
		entries = append(entries, entry{server.GetName(), fmt.Sprintf("%s · %d tools · %s", state, server.GetTools(), cmp.Or(server.GetProject(), "global"))})
		if server.GetError() != "" {
			defer say(s.console, termtext.Red, server.GetName()+": "+server.GetError())
		}
	}
	if s.list(entries); err == nil && len(entries) == 0 {
		s.note("No MCP servers. `parley mcp add` adds one, and `parley mcp import` brings yours.")
	}
	return err
}
