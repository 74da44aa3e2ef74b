package cli

import (
	"context"
	"os"
	"unicode/utf8"

	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	workspacev1 "github.com/parley-agents/parley/pkg/gen/parley/workspace/v1"
)

// workspace opens the current directory, or the trusted project that it lies in,
// with this shell's environment. Call it after project, which may offer to trust
// one. It returns "", which means the agent's own folder, for a stack that is
// not on this machine.
func (s *stack) workspace(ctx context.Context) (string, error) {
	if s.home == "" {
		return "", nil
	}
	dir, err := s.currentDir()
	if err != nil || !utf8.ValidString(dir) {
		note("warning: the current directory is gone or has a name that is not UTF-8, so the agent works in its own folder.")
		return "", nil
	}
	if project := s.nearestProject(); project != "" && project != dir {
		// project has reported whatever is wrong with it.
		if review, _ := configv1.NewConfigServiceClient(s).ReviewProject(ctx, &configv1.ReviewProjectRequest{Project: project}); review.GetTrusted() {
			dir = project
		}
	}
	req := &workspacev1.OpenWorkspaceRequest{Dir: dir}
	for _, entry := range os.Environ() {
		req.Env = append(req.Env, []byte(entry))
	}
	resp, err := workspacev1.NewWorkspaceServiceClient(s).OpenWorkspace(ctx, req)
	return resp.GetWorkspace(), err
}
