package mcphost

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	workspacev1 "github.com/parley-agents/parley/pkg/gen/parley/workspace/v1"
	"github.com/parley-agents/parley/pkg/workspace"
	"github.com/parley-agents/parley/pkg/workspace/toolbox"
)

const maxInstructions = 64 << 10

func (w *workspaces) OpenWorkspace(ctx context.Context, req *workspacev1.OpenWorkspaceRequest) (*workspacev1.OpenWorkspaceResponse, error) {
	if info, err := os.Stat(req.GetDir()); err != nil || !info.IsDir() || !filepath.IsAbs(req.GetDir()) {
		return nil, grpcstatus.Errorf(codes.InvalidArgument, "%q is not the absolute path of a folder on mcp-host's machine", req.GetDir())
	}
	environ := make([]string, len(req.GetEnv()))
	for i, entry := range req.GetEnv() {
		environ[i] = string(entry)
	}
	id, err := w.terminals.open(ctx, filepath.Clean(req.GetDir()), toolbox.Environment(environ, w.deps.Config.Current().Deployment))
	return &workspacev1.OpenWorkspaceResponse{Workspace: id}, err
}

func (w *workspaces) ReadInstructions(ctx context.Context, req *workspacev1.ReadInstructionsRequest) (*workspacev1.ReadInstructionsResponse, error) {
	t, err := w.terminals.find(ctx, req.GetWorkspace())
	if errors.Is(err, errForgotten) {
		return &workspacev1.ReadInstructionsResponse{}, nil // the turn can go on, and its first tool will say so
	} else if err != nil {
		return nil, err
	}
	text := instructions(&workspace.Workspace{Dir: t.dir, Private: w.private})
	return &workspacev1.ReadInstructionsResponse{Text: clean(w.deps.Secrets.Mask, text)}, nil
}

// instructions is empty where read_file would fail, as on a link out of the workspace.
func instructions(ws *workspace.Workspace) string {
	p, err := ws.Resolve("AGENTS.md")
	if err != nil {
		return ""
	}
	file, err := p.Open()
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(workspace.Text(file), maxInstructions+1)) // what could be read is better than nothing
	if len(text) > maxInstructions {
		return string(text) + "\n[AGENTS.md goes on; read_file shows the rest.]"
	}
	return string(text)
}
