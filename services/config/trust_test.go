package config_test

import (
	"slices"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/configfile"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	"github.com/parley-agents/parley/pkg/service/servicetest"
)

func (h *harness) review(project string) *configv1.ReviewProjectResponse {
	h.t.Helper()
	review, err := h.ReviewProject(h.t.Context(), &configv1.ReviewProjectRequest{Caller: caller.Owner(), Project: project})
	h.must(err)
	return review
}

func (h *harness) trust(project, digest string) error {
	_, err := h.TrustProject(h.t.Context(), &configv1.TrustProjectRequest{Caller: caller.Owner(), Project: project, Digest: digest})
	return err
}

func TestProjectCountsOnlyWithItsTrustedContent(t *testing.T) {
	h, project := start(t, "mcp.json", `{"mcpServers": {"db": {"command": "global"}}}`), t.TempDir()
	const content = `{"mcpServers": {"db": {"command": "own", "cwd": "${workspaceFolder}", "env": {"A": "\u0024{vault:DB}${env:B}"}}}}`
	file := configfile.ProjectFile(project)
	h.write(file, content)
	shown := h.review(project)
	named := slices.Concat(shown.GetSecrets(), shown.GetVariables(), shown.GetReplaces())
	if shown.GetTrusted() || !slices.Equal(named, []string{"DB", "B", "db"}) || len(h.sync().Projects) != 0 {
		t.Fatalf("review = %v, projects = %v", shown, h.live().Projects)
	}

	h.write(file, content+" ")
	h.wantError(h.trust(project, shown.GetDigest()), codes.Aborted, "changed while it was shown")
	h.write(file, content)
	h.must(h.trust(project, shown.GetDigest()))
	if h.restart(); h.sync().Projects[project].Servers["db"].Cwd != project || !h.review(project).GetTrusted() {
		t.Fatalf("projects = %v", h.live().Projects)
	}

	h.write(file, content+" ")
	servicetest.Eventually(t, "the changed project is off", func() bool { return len(h.live().Projects) == 0 })
	if h.restart(); len(h.sync().Projects) != 0 || !h.review(project).GetChanged() {
		t.Errorf("projects = %v", h.live().Projects)
	}
}

func TestEditsCarryTrustButNeverGrantIt(t *testing.T) {
	h, project := start(t), t.TempDir()
	h.must(h.addServer(project, "a", `{"command": "a"}`))
	h.must(h.addServer(project, "b", `{"command": "b"}`))
	h.must(h.removeServer(project, "a"))
	if servers := h.sync().Projects[project].Servers; len(servers) != 1 || servers["b"].Command != "b" {
		t.Fatalf("servers = %v", servers)
	}
	h.write(configfile.ProjectFile(project), `{"mcpServers": {"strange": {"command": "x"}}}`)
	if h.must(h.addServer(project, "c", `{"command": "c"}`)); len(h.sync().Projects) != 0 {
		t.Errorf("projects = %v", h.live().Projects)
	}
}

func TestFaultyProjectEntryStillReplacesTheGlobalOne(t *testing.T) {
	h, project := start(t), t.TempDir()
	h.write(configfile.ProjectFile(project), `{"mcpServers": {"db": {"command": "a", "sandbx": {}}}}`)
	h.must(h.trust(project, h.review(project).GetDigest()))
	if server := h.sync().Projects[project].Servers["db"]; !server.Disabled || len(h.review(project).GetProblems()) != 1 {
		t.Errorf("server = %+v", server)
	}
}
