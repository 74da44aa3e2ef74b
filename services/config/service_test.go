package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/service/servicetest"
)

const (
	supportFile   = "agents/support/agent.json5"
	assistantFile = "agents/assistant/agent.json5"
)

func TestEmptyHomeHasTheDefaults(t *testing.T) {
	cfg := start(t).sync()
	if len(cfg.Problems) != 0 || len(cfg.Agents) != 1 || !cfg.Agents["assistant"].AdminTools || cfg.Deployment.Listen != "127.0.0.1:7420" {
		t.Errorf("config = %+v", cfg)
	}
}

func TestPublishesOnlyChanges(t *testing.T) {
	h := start(t, "config.yaml", "turns: {concurrent: 1}")
	first := h.sync().Revision
	h.write("config.yaml", "# a remark\nturns: {concurrent: 1}")
	if h.restart(); h.sync().Revision != first {
		t.Error("a comment and a restart made a new revision")
	}
	// Writes of one size in quick succession may share a timestamp.
	for n := 2; n < 10; n++ {
		h.write("config.yaml", fmt.Sprintf("turns: {concurrent: %d}", n))
		if got := h.sync().Deployment.Turns.Concurrent; got != n {
			t.Fatalf("concurrent = %d, want %d", got, n)
		}
	}
}

func TestNoticesChangesByItself(t *testing.T) {
	h := start(t)
	described := func(what, text string) {
		servicetest.Eventually(t, what, func() bool { a := h.live().Agents["support"]; return a != nil && a.Description == text })
	}
	h.write(supportFile, `{description: "new"}`)
	described("a new folder is read", "new")

	h.write(supportFile+"~", `{description: "renamed"}`)
	h.must(os.Rename(h.path(supportFile+"~"), h.path(supportFile)))
	described("a save by rename is read", "renamed")

	target := filepath.Join(t.TempDir(), "dotfile")
	h.write(target, `{description: "linked"}`)
	h.must(os.Remove(h.path(supportFile)))
	h.must(os.Symlink(target, h.path(supportFile)))
	described("a link is followed", "linked")
	h.write(target, `{description: "behind the link"}`)
	described("a link's target is read", "behind the link")

	h.must(os.RemoveAll(h.path("agents")))
	servicetest.Eventually(t, "the agent is gone", func() bool { return h.live().Agents["support"] == nil })
}

func TestLastGoodStateOutlastsARestart(t *testing.T) {
	h := start(t, "config.yaml", "external_access: {mcp: {enabled: true}}", supportFile, `{tools: ["read_*"]}`,
		"mcp.json", `{"mcpServers": {"a": {"command": "a"}}}`)
	h.write("config.yaml", "\nexternal_acess: {}")
	h.write(supportFile, `{tools: [`)
	h.write("mcp.json", `{"mcpServers": `)
	for range 3 {
		cfg := h.sync()
		if !cfg.Deployment.ExternalAccess.MCP.Enabled || cfg.Agents["support"].Tools[0] != "read_*" || cfg.Servers["a"].Command != "a" {
			t.Fatalf("config = %+v", cfg)
		}
		h.wantProblem(cfg, `config.yaml:2: unknown key "external_acess"; did you mean "external_access"? (the last good version stays in force)`)
		h.wantProblem(cfg, "agent.json5:1: this [ is never closed")
		h.wantProblem(cfg, "mcp.json:1: expected a value")
		h.restart()
	}
}

func TestBrokenFileWithNoGoodStateGrantsNothing(t *testing.T) {
	h := start(t)
	h.write("config.yaml", "external_access: {mcp: {enabled: true}}\nmodles: {default: 'ollama:qwen3'}")
	h.write(supportFile, `{securty: {profile: "locked-down"}}`)
	h.write(assistantFile, `{admin_tools: false,, }`)
	h.write("mcp.json", `{"mcpServers": {"a": {"command": "a", "sandbx": {}}, "b": {"command": "b", "disbled": true}, "c": {"command": "c"}}}`)
	for range 2 {
		cfg := h.sync()
		if dep := cfg.Deployment; dep.ExternalAccess.MCP.Enabled || dep.Models.Default != "offline" || len(dep.EgressAllow) == 0 {
			t.Errorf("deployment = %+v", dep)
		}
		if a := cfg.Agents["assistant"]; len(cfg.Agents) != 1 || len(a.Tools) != 0 || a.AdminTools || a.Security.Profile != config.LockedDown {
			t.Errorf("agents = %v, assistant = %+v", cfg.Agents, a)
		}
		if len(cfg.Servers) != 1 || cfg.Servers["c"].Command != "c" {
			t.Errorf("servers = %+v", cfg.Servers)
		}
		h.restart()
	}
}

func TestFaultyServerKeepsItsLastGoodEntry(t *testing.T) {
	h := start(t, "mcp.json", `{"mcpServers": {"a": {"command": "old", "sandbox": {}}, "b": {"command": "old"}}}`)
	h.write("mcp.json", `{"mcpServers": {"a": {"command": "new", "sandbx": {}}, "b": {"command": "new"}}}`)
	if s := h.sync().Servers; s["a"].Command != "old" || s["a"].Sandbox == nil || s["b"].Command != "new" {
		t.Errorf("servers = %+v", s)
	}
}

func TestFilesThatCannotBeUsed(t *testing.T) {
	h := start(t, "config.yml", "", "agents/two words/agent.json5", "{}", "agents/json/agent.json", "{}",
		"agents/big/agent.json5", strings.Repeat(" ", 1<<20+1), "agents/folder/agent.json5/x", "",
		"agents/left/workspace/notes", "", "agents/.git/agent.json5", "{}", "agents/README", "", supportFile, "")
	h.must(os.Symlink("nowhere", h.path("mcp.json")))
	cfg := h.sync()
	want := []string{"config.yml beside it", "cannot name an agent", "agent.json beside it", "larger than 1 MiB", "not a regular file", "is a link"}
	for _, text := range want {
		h.wantProblem(cfg, text)
	}
	if len(cfg.Problems) != len(want) || len(cfg.Agents) != 2 || cfg.Agents["support"] == nil {
		t.Errorf("problems = %q, agents = %v", cfg.Problems, cfg.Agents)
	}
}

func TestChangesAreAuditedWithoutValues(t *testing.T) {
	h := start(t)
	h.write("mcp.json", `{"mcpServers": {"a": {"command": "a", "env": {"KEY": "hunter2"}}}}`)
	h.sync()
	servicetest.Eventually(t, "the change is audited", func() bool { return len(h.stack.Audited("config.change")) > 0 })
	records := h.stack.Audited("config.change")
	if slices.ContainsFunc(records, func(r auditlog.Record) bool {
		return r.Target != h.path("mcp.json") || strings.Contains(fmt.Sprintf("%s", r), "hunter2")
	}) {
		t.Errorf("records = %+v", records)
	}
}
