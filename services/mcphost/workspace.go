package mcphost

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/builtin"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/digest"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	workspacev1 "github.com/parley-agents/parley/pkg/gen/parley/workspace/v1"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/workspace"
	"github.com/parley-agents/parley/pkg/workspace/toolbox"
)

// workspaces runs the workspace tools, each call in the directory that is its due.
type workspaces struct {
	workspacev1.UnimplementedWorkspaceServiceServer
	deps      service.Deps
	box       *toolbox.Box
	terminals *terminals
	private   []string
	offer     offer
}

func newWorkspaces(deps service.Deps) *workspaces {
	w := &workspaces{deps: deps, box: toolbox.New(deps.Config.Current, deps.Home.Logs()), terminals: newTerminals(deps), private: privatePaths(deps)}
	var parts []string
	for _, t := range w.box.Tools {
		w.offer.tools, parts = append(w.offer.tools, t.Proto()), append(parts, t.Name, t.Description, t.Schema, t.Effect.String())
	}
	w.offer.digest = digest.Of(parts...)
	return w
}

// callBuiltIn calls a tool that has no server.
func (p *provider) callBuiltIn(req *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer) error {
	tool, ok := builtin.Find(p.workspaces.box.Tools, req.GetRef().GetTool())
	if !ok {
		return p.callLibrary(req, stream)
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	if !p.fleet.admit() {
		return grpcstatus.Error(codes.FailedPrecondition, "Parley is stopping; call it again")
	}
	defer p.fleet.running.Done()
	defer context.AfterFunc(p.fleet.overdue, cancel)()
	ws, err := p.workspaces.of(ctx, req)
	if err != nil {
		return grpcstatus.Error(codes.FailedPrecondition, message(err))
	}
	result := tool.Run(ctx, ws, req.GetArguments())
	if result.GetIsError() && p.fleet.overdue.Err() != nil {
		return grpcstatus.Error(codes.Unavailable, "Parley stopped during the call")
	}
	result.Json = p.mask.JSON(result.GetJson())
	return sendResult(stream, result)
}

// admit counts a call among what a shutdown waits for, unless one has begun.
func (f *fleet) admit() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.closed {
		f.running.Add(1)
	}
	return !f.closed
}

func (w *workspaces) of(ctx context.Context, req *toolv1.CallRequest) (*workspace.Workspace, error) {
	origin := req.GetOrigin()
	agent := cmp.Or(origin.GetAgent(), config.DefaultAgent)
	if caller.IsOutside(req.GetCaller()) {
		return w.ofOutsider(agent, origin.GetThreadKey())
	}
	own := w.folder(agent, "workspace")
	ws := &workspace.Workspace{Agent: origin.GetAgent(), Dir: own, Own: own, Private: w.private}
	if id := origin.GetWorkspace(); id != "" {
		t, err := w.terminals.find(ctx, id)
		if err != nil {
			return nil, err
		}
		ws.Dir, ws.Env = t.dir, t.env
	}
	return ws, nil
}

func (w *workspaces) folder(agent, part string) string {
	return w.deps.Home.Path("agents", agent, part)
}

func (w *workspaces) outsidersFolder(agent, threadKey string) string {
	return filepath.Join(w.folder(agent, "outside"), digest.Of(threadKey))
}

func (w *workspaces) ofOutsider(agent, threadKey string) (*workspace.Workspace, error) {
	if threadKey == "" {
		return nil, errors.New("an outside caller has a workspace only in a thread with an agent")
	}
	own := w.outsidersFolder(agent, threadKey)
	ws := &workspace.Workspace{Agent: agent, Dir: own, Own: own, Private: w.private, Outside: true}
	if home, err := os.UserHomeDir(); err == nil && filepath.IsAbs(home) && home != "/" {
		ws.Private = append(slices.Clone(w.private), home)
	}
	if a := w.deps.Config.Current().Agents[agent]; a != nil && a.ExternalAccess.Knowledge != "" {
		ws.Knowledge = &workspace.Workspace{
			Dir: filepath.Clean(resolve(w.folder(agent, "workspace"), a.ExternalAccess.Knowledge)), Own: w.folder(agent, ""), Outside: true,
			Private: append(slices.Clone(w.private), filepath.Dir(own), w.folder(agent, "agent.json5")),
		}
	}
	return ws, nil
}
