//go:build interop

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/browser"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
	"github.com/parley-agents/parley/scripts/e2e/interop/scenario"
)

const claudeTool = "mcp__parley__ask_assistant"

// modelForClaude asks the agent, and says "answered" only when it is shown the reply.
func modelForClaude(t *testing.T) (url string) {
	fixtures := filepath.Join(t.TempDir(), "fixtures.json")
	harness.WriteFile(t, fixtures, fmt.Sprintf(`{"fixtures": [
		{"match": {"toolResultContains": "from hello to hello"}, "response": {"content": "answered"}},
		{"match": {"toolName": %[1]q, "hasToolResult": false}, "response": {"toolCalls": [{"name": %[1]q, "arguments": {"message": "hello"}}]}}
	]}`, claudeTool))
	address, port := freePort(t)
	serve(t, exec.Command(installed(t, "llmock"), "--port", port, "--fixtures", fixtures), address)
	return "http://" + address
}

func TestClaudeCodeSignsIn(t *testing.T) {
	if !loopbackOnly(t) {
		return
	}
	s, home := publishAssistant(t, ""), t.TempDir()
	model := modelForClaude(t)
	claude := func(args string) *harness.Process {
		cmd := exec.Command("script", "--quiet", "--return", "--command", `stty cols 2000; node "$CLAUDE" `+args, os.DevNull) // login wants a terminal
		cmd.Dir, cmd.Env = home, []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + home, "CLAUDE_CONFIG_DIR=" + home, "BROWSER=true", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"ANTHROPIC_BASE_URL=" + model, "ANTHROPIC_AUTH_TOKEN=none", "CLAUDE_CODE_MAX_RETRIES=0", "ENABLE_TOOL_SEARCH=false",
			"CLAUDE=" + scenario.Path("node_modules", "@anthropic-ai", "claude-code", "cli-wrapper.cjs"),
		}
		if _, err := cmd.StdinPipe(); err != nil {
			t.Fatal(err)
		}
		return harness.Spawn(t, cmd)
	}
	claude("mcp add --transport http parley " + s.URL + "/api/mcp").Output()
	login := claude("mcp login parley")
	allow(t, browser.StartAs(t, dashboardtest.Admin(t, s)), login, "Claude Code")
	login.Output()
	expect(t, claude("mcp list").Output(), "✔", "Connected")

	// Told that its token has expired, it refreshes.
	file := filepath.Join(home, ".credentials.json")
	kept, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	harness.WriteFile(t, file, regexp.MustCompile(`"expiresAt":\d+`).ReplaceAllString(string(kept), `"expiresAt":1`))
	expect(t, claude("--print ask --max-turns 3 --allowedTools "+claudeTool).Output(), "answered")
	expect(t, s.Must("audit", "list", "--action", "token.refresh", "--json"), "Claude Code")
}
