//go:build interop

package agents

import (
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/browser"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestEditingInABrowser(t *testing.T) {
	r := start(t, harness.Single)
	b := browser.StartAs(t, r.Client)
	for _, tab := range []string{"", "/mcp", "/advanced", "/external"} {
		b.Open(support + tab)
		b.Click("Save")
		b.WaitFor("There was nothing to save.")
	}
	r.wantFile()

	b.Open(support)
	b.Fill("Model", "ollama:mine")
	r.save(support, "model", "ollama:theirs")
	b.Click("Save")
	b.WaitFor("ollama:theirs")
	b.Click("Save")
	b.WaitFor("Saved.")
	b.Fill("Steps in a turn", "5")
	b.Click("Save")
	harness.Eventually(t, "the second change is saved", func() bool { return !strings.Contains(r.file(), "0x10") })
	r.wantFile("'offline'", `"ollama:mine"`, "0x10", "5")

	// A page that was drawn again in place holds what was saved.
	b.Open(support + "/mcp")
	b.Click("fake")
	b.Click("Save")
	b.WaitFor("Saved.")
	b.Click("Save")
	b.WaitFor("There was nothing to save.")
	b.Open(support)
	b.Click("Remove")
	b.Click("Save")
	b.WaitFor("Saved.")
	b.Click("Save")
	b.WaitFor("There was nothing to save.")
	if file := r.file(); !strings.Contains(file, `disabled_tools: ["mcp__fake_*"]`) || !strings.Contains(file, "schedule: []") {
		t.Errorf("the file is %s", file)
	}

	b.Open("/agents")
	b.Fill("Search the agents", "questions")
	b.WaitGone("assistant")

	r.Must("agents", "remove", "support")
	b.Open("/agents/_new")
	b.WaitGone("Inherit")
	b.Fill("Name", "support")
	b.Click("Make the agent")
	b.Click("Inherit from a removed agent")
	b.Click("Make the agent")
	b.WaitFor("Made support")
}

func TestPublishingInABrowser(t *testing.T) {
	r := start(t, harness.Single)
	b := browser.StartAs(t, r.Client)
	b.Open(support + "/external")
	b.Click("Publish over MCP")
	b.Fill("Public description", "Answers product questions")
	b.Click("Open the MCP door")
	b.Click("Open the MCP door")
	b.WaitGone("MCP door is closed")
	b.Fill("Who will hold it", "partner")
	b.Click("Mint a token")
	token := b.Text("[data-secret] pre")
	b.Click("Save")
	b.WaitFor("Saved.")
	b.WaitFor("Reachable")
	if !strings.Contains(r.file(), "Answers product questions") {
		t.Errorf("what was typed is lost: %s", r.file())
	}
	b.WaitFor(token)
	b.ClickNear("partner", "Revoke")
	b.Click("Revoke")
	b.WaitFor("There are no tokens here.")
}

func TestHowThePagesLookInABrowser(t *testing.T) {
	r := start(t, harness.Single,
		"agents/lead/agent.json5", `{description: "Splits up the work", external_access: {mcp: true, description: "Helps"}}`,
		"agents/research/agent.json5", `{description: "Reads the web", org: {manager: "lead", output_agents: ["writer"]}}`,
		"agents/checker/agent.json5", `{org: {manager: "research"}}`,
	)
	r.Write("agents/writer/agent.json5", `{model: "ollama:qwen3", org: {manager: "lead"},
		remote_agents: [{name: "acme", url: "`+r.Stack.URL+`/api/a2a/agents/lead", allow_insecure_http: true}]}`)
	r.Must("tools", "list")
	b := browser.StartAs(t, r.Client)
	for name, path := range map[string]string{
		"agents-chart": "/agents/_chart", "agents-new": "/agents/_new",
		"agent": support, "agent-mcp": support + "/mcp", "agent-remote": support + "/advanced/acme",
	} {
		b.Open(path)
		b.Review(name)
	}
	b.Open("/agents/writer/advanced")
	b.Click("Check")
	b.WaitFor("failed")
	b.Review("agent-advanced")
}
