package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/caller"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

func (h *harness) openDoor(door string) error {
	_, err := h.SetDoor(h.t.Context(), &configv1.SetDoorRequest{Caller: caller.Owner(), Door: door, Open: true})
	return err
}

func (h *harness) useModel(model string) error {
	_, err := h.SetDefaultModel(h.t.Context(), &configv1.SetDefaultModelRequest{Caller: caller.Owner(), Model: model})
	return err
}

func (h *harness) addAgent(name string) error {
	_, err := h.AddAgent(h.t.Context(), &configv1.AddAgentRequest{Caller: caller.Owner(), Name: name})
	return err
}

func (h *harness) publish(name, description string, tools ...string) (*configv1.Agent, error) {
	resp, err := h.PublishAgent(h.t.Context(), &configv1.PublishAgentRequest{
		Caller: caller.Owner(), Name: name, Doors: []string{"mcp"}, Description: description, Tools: tools,
	})
	return resp.GetAgent(), err
}

func (h *harness) addServer(project, name, entry string) error {
	_, err := h.AddServer(h.t.Context(), &configv1.AddServerRequest{Caller: caller.Owner(), Project: project, Name: name, Json: []byte(entry)})
	return err
}

func (h *harness) removeServer(project, name string) error {
	_, err := h.RemoveServer(h.t.Context(), &configv1.RemoveServerRequest{Caller: caller.Owner(), Project: project, Name: name})
	return err
}

func TestEditKeepsCommentsModeAndLink(t *testing.T) {
	h := start(t)
	target := filepath.Join(t.TempDir(), "parley.yaml")
	h.write(target, "# mine\nmodels:\n  default: offline   # for now\n\nlisten: 127.0.0.1:0\n")
	h.must(os.Chmod(target, 0o664))
	h.must(os.Symlink(target, h.path("config.yaml")))
	h.must(h.useModel("ollama:qwen3:8b"))
	h.must(h.openDoor("mcp"))
	h.must(h.openDoor("mcp"))

	want := "# mine\nmodels:\n  default: \"ollama:qwen3:8b\"   # for now\n\nlisten: 127.0.0.1:0\nexternal_access:\n  mcp:\n    enabled: true\n"
	if info, _ := os.Stat(target); h.read(target) != want || info.Mode() != 0o664 {
		t.Errorf("file = %q, mode %v", h.read(target), info.Mode())
	}
	if link, _ := os.Readlink(h.path("config.yaml")); link != target {
		t.Errorf("link = %q", link)
	}
	if records := h.stack.Audited("config.edit"); len(records) != 2 || records[1].Caller != "owner" || records[1].Detail != "open the door mcp" {
		t.Errorf("records = %+v", records)
	}
}

func TestPublishAndUnpublish(t *testing.T) {
	h := start(t)
	h.must(h.addAgent("support"))
	const description = "Says \"hi\",\n} // and more"
	agent, err := h.publish("support", description, "read_*")
	if h.must(err); !slices.Equal(agent.GetClosedDoors(), []string{"mcp"}) {
		t.Errorf("agent = %v", agent)
	}
	h.must(h.openDoor("mcp"))
	if a := h.sync().Published("mcp", "support"); a == nil || a.ExternalAccess.Description != description || a.ExternalAccess.Tools[0] != "read_*" {
		t.Errorf("published = %+v", a)
	}
	_, err = h.UnpublishAgent(t.Context(), &configv1.UnpublishAgentRequest{Caller: caller.Owner(), Name: "support"})
	if h.must(err); h.sync().Published("mcp", "support") != nil {
		t.Error("still published")
	}
	_, err = h.publish("assistant", "Has no file yet")
	if h.must(err); h.sync().Published("mcp", "assistant") == nil {
		t.Error("the default agent is not published")
	}
}

func TestRefusedEditsWriteNothing(t *testing.T) {
	const servers, broken = `{"mcpServers": {"a": {"command": "a"}}}`, "{\ntols: []}"
	h := start(t, supportFile, "{}", "mcp.json", servers, "agents/broken/agent.json5", broken)
	publish := func(name, description string, tools ...string) error {
		_, err := h.publish(name, description, tools...)
		return err
	}
	h.wantError(h.openDoor("mpc"), codes.InvalidArgument, `did you mean "mcp"?`)
	h.wantError(h.useModel("antropic:x"), codes.InvalidArgument, `did you mean "anthropic"?`)
	h.wantError(h.addAgent("../up"), codes.InvalidArgument, "cannot name an agent")
	h.wantError(h.addAgent("support"), codes.AlreadyExists, "exists already")
	h.wantError(publish("supprot", "x"), codes.NotFound, `did you mean "support"?`)
	h.wantError(publish("support", ""), codes.InvalidArgument, "--description")
	h.wantError(publish("support", "x", "["), codes.InvalidArgument, "external_access.tools[0]")
	h.wantError(publish("support", strings.Repeat("x", 1<<20)), codes.InvalidArgument, "larger than 1 MiB")
	h.wantError(publish("broken", "x"), codes.FailedPrecondition, "agent.json5:2: unknown key")
	h.wantError(h.addServer("", "a", `{"command": "b"}`), codes.AlreadyExists, "a different server")
	h.wantError(h.addServer("", "b", `{"url": "ftp://b"}`), codes.InvalidArgument, "b.url: must be a URL")
	h.wantError(h.addServer("relative", "b", `{"command": "b"}`), codes.InvalidArgument, "absolute")
	h.wantError(h.removeServer("", "nope"), codes.NotFound, "no server")
	h.must(h.addServer("", "a", `{"command": "a", "args": []}`))

	agents, _ := os.ReadDir(h.path("agents"))
	if len(agents) != 2 || h.read(supportFile) != "{}" || h.read("mcp.json") != servers || len(h.stack.Audited("config.edit")) != 0 {
		t.Errorf("agents = %v, support = %s, servers = %s", agents, h.read(supportFile), h.read("mcp.json"))
	}
}

func TestServersAreEditedBesideFaultyOnes(t *testing.T) {
	h := start(t, "mcp.json", `{"servers": {"bad": {}, "twice": {"command": "a"}, "twice": {"command": "b"}}}`)
	var adding sync.WaitGroup
	for i := range 20 {
		adding.Go(func() {
			if err := h.addServer("", fmt.Sprint("s", i), `{"command": "a"}`); err != nil {
				t.Error(err)
			}
		})
	}
	adding.Wait()
	h.must(h.removeServer("", "bad"))
	h.must(h.removeServer("", "twice"))
	if cfg := h.sync(); len(cfg.Servers) != 20 || len(cfg.Problems) != 0 || strings.Contains(h.read("mcp.json"), "mcpServers") {
		t.Errorf("problems = %q, file = %s", cfg.Problems, h.read("mcp.json"))
	}
}

func TestReadOnlyFolderIsServedButNotEdited(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may write anywhere")
	}
	h := start(t, "config.yaml", "turns: {concurrent: 3}")
	h.must(os.Chmod(h.path("config.yaml"), 0o400))
	h.wantError(h.openDoor("mcp"), codes.FailedPrecondition, "config.yaml: permission denied")
	h.must(os.Chmod(h.path(""), 0o500))
	t.Cleanup(func() { h.must(os.Chmod(h.path(""), 0o700)) })
	if h.restart(); h.sync().Deployment.Turns.Concurrent != 3 {
		t.Error("the file is not in force")
	}
	h.wantError(h.addAgent("support"), codes.FailedPrecondition, "cannot write")
}
