//go:build interop

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
	"github.com/parley-agents/parley/scripts/e2e/interop/scenario"
)

// offline runs a client in a project, with a home of its own and no network.
func offline(t *testing.T, project string, args ...string) string {
	t.Helper()
	cmd := exec.Command("unshare", append([]string{"--user", "--map-current-user", "--net", "--"}, args...)...)
	home := filepath.Dir(project)
	cmd.Dir, cmd.Env = project, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "CLAUDE_CONFIG_DIR=" + home, "BROWSER=true", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	}
	return harness.Spawn(t, cmd).Output()
}

func newProject(t *testing.T) string {
	project := filepath.Join(t.TempDir(), "project")
	harness.WriteFile(t, filepath.Join(project, "a.txt"), "one\n")
	return project
}

func TestTheInspectorUsesMCPServe(t *testing.T) {
	project := newProject(t)
	inspect := func(args ...string) string {
		return offline(t, project, append([]string{installed(t, "mcp-inspector"), "--cli", harness.Binary(t, harness.Parley), "mcp", "serve", "--method"}, args...)...)
	}
	expect(t, inspect("tools/list"), `"edit_file"`, `"web_fetch"`, `"code_hover"`, `"readOnlyHint": true`)
	expect(t, inspect("tools/call", "--tool-name", "edit_file", "--tool-arg", "path=a.txt", "old_string=one", "new_string=two"), "Edited a.txt")
	expect(t, inspect("tools/call", "--tool-name", "read_file", "--tool-arg", "path=a.txt", "limit=1"), `1\ttwo`)
	expect(t, inspect("tools/call", "--tool-name", "bash", "--tool-arg", "command=cat a.txt"), `two\n[exit status 0]`)
}

func TestClaudeCodeConnectsToMCPServe(t *testing.T) {
	project, parley := newProject(t), harness.Binary(t, harness.Parley)
	claude := func(args ...string) string {
		// The package's launcher for when npm has not run its install script.
		return offline(t, project, append([]string{"node", scenario.Path("node_modules", "@anthropic-ai", "claude-code", "cli-wrapper.cjs"), "mcp"}, args...)...)
	}
	claude("add", "parley", "--", parley, "mcp", "serve")
	expect(t, claude("list"), fmt.Sprintf("parley: %s mcp serve - ✔ Connected", parley))
}
