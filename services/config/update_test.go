package config_test

import (
	"os"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/configedit"
	"github.com/parley-agents/parley/pkg/document"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

const handWritten = `// The support desk.
{
  model: 'offline', // for now
  tools: [
    'mcp__docs_*', // the manuals
    'read_file',
  ],
  remote_agents: [
    // Billing is theirs.
    { name: 'acme', url: 'https://acme.example', auth: 'bearer', credential: 'literal-key' },
  ],
}
`

// edit takes the path with dots between its keys.
func edit(was, path, json string) *configv1.Edit {
	return &configv1.Edit{Was: was, Path: strings.Split(path, "."), Json: []byte(json)}
}

func (h *harness) update(name string, edits ...*configv1.Edit) error {
	resp, err := h.UpdateAgent(h.t.Context(), &configv1.UpdateAgentRequest{Caller: caller.Owner(), Name: name, Edits: edits})
	h.stack.Await(resp.GetRevision())
	return err
}

func (h *harness) remove(name string) (string, error) {
	resp, err := h.RemoveAgent(h.t.Context(), &configv1.RemoveAgentRequest{Caller: caller.Owner(), Name: name})
	return resp.GetFile(), err
}

func TestUpdateChangesTheNamedKeysAlone(t *testing.T) {
	h := start(t, supportFile, handWritten)
	h.must(h.update("support",
		edit("", "model", ""),
		edit("", "tools", `["mcp__docs_*", "grep"]`),
		edit("", "remote_agents.acme.url", `"https://new.example"`),
		edit("", "remote_agents.nobody", ""),
		edit("", "limits.steps", "7"),
	))
	want := strings.NewReplacer(
		"model: 'offline', ", "", "'read_file'", `"grep"`, "'https://acme.example'", `"https://new.example"`,
		"  ],\n}", "  ],\n  limits: {\n    steps: 7,\n  },\n}",
	).Replace(handWritten)
	if got := h.read(supportFile); got != want {
		t.Errorf("file = %s\nwant %s", got, want)
	}
	if a := h.live().Agents["support"]; a.Limits.Steps != 7 || a.Model != "" {
		t.Errorf("in force at the answer's revision: %+v", a)
	}
	records := h.stack.Audited("config.edit")
	if len(records) != 1 || records[0].Detail != "remove model, set tools, set remote_agents.acme.url, remove remote_agents.nobody, set limits.steps" {
		t.Errorf("records = %+v", records)
	}
}

func TestUpdateAddsAndRemovesEntriesByName(t *testing.T) {
	h := start(t)
	for _, name := range []string{"a", "b"} {
		h.must(h.update("assistant", edit("", "remote_agents."+name, `{"name": "`+name+`", "url": "https://x.example"}`)))
	}
	h.must(h.update("assistant", edit("", "remote_agents.a", "")))
	if remotes := h.live().Agents["assistant"].RemoteAgents; len(remotes) != 1 || remotes[0].Name != "b" {
		t.Errorf("remotes = %+v", remotes)
	}
}

func TestUpdateNeverOverwritesAnUnseenChange(t *testing.T) {
	h := start(t, supportFile, handWritten)
	seen := configedit.StateOf(h.sync().Agents["support"])
	set := func(text string, path ...string) *configv1.Edit {
		return configedit.Set(seen.Mark(path...), document.Text(text), path...)
	}
	theirs := strings.Replace(handWritten, "'offline'", "'ollama:theirs'", 1)
	h.write(supportFile, theirs)

	h.wantError(h.update("support", set("Mine", "description"), set("ollama:mine", "model")), codes.Aborted, "model: someone else")
	if h.read(supportFile) != theirs {
		t.Errorf("a refused edit wrote %s", h.read(supportFile))
	}
	for range 2 { // a form that is sent again finds its own change
		h.must(h.update("support", set("Mine", "description"), set("Theirs", "remote_agents", "acme", "description")))
	}
	if a := h.live().Agents["support"]; a.Model != "ollama:theirs" || a.Description != "Mine" {
		t.Errorf("agent = %+v", a)
	}
	h.must(h.update("support", edit("", "remote_agents.acme", "")))
	h.wantError(h.update("support", set("https://x.example", "remote_agents", "acme", "url")), codes.Aborted, "remote_agents.acme.url")
}

func TestRefusedUpdatesWriteNothing(t *testing.T) {
	h := start(t, supportFile, handWritten, "agents/broken/agent.json5", "{tols: []}")
	for want, bad := range map[string]*configv1.Edit{
		`did you mean "model"?`:       edit("", "moodel", `"offline"`),
		"limits.steps: must be from":  edit("", "limits.steps", "0"),
		"must be a list":              edit("", "tools", `"x"`),
		"never closed":                edit("", "tools", `["x"`),
		"needs a path":                edit("", "", "1"),
		"external_access.description": edit("", "external_access.mcp", "true"),
		"name: is missing":            edit("", "remote_agents.nobody.url", `"https://x.example"`),
		"1 MiB":                       edit("", "system_prompt", `"`+strings.Repeat("x", 1<<20)+`"`),
	} {
		h.wantError(h.update("support", edit("", "description", `"fine"`), bad), codes.InvalidArgument, want)
	}
	h.wantError(h.update("broken", edit("", "description", `"x"`)), codes.FailedPrecondition, "fix the file first")
	h.wantError(h.update("nobody", edit("", "description", `"x"`)), codes.NotFound, "no agent")
	h.must(h.update("support"))
	if h.read(supportFile) != handWritten || len(h.stack.Audited("config.edit")) != 0 {
		t.Errorf("file = %s", h.read(supportFile))
	}
}

func TestUpdateDeployment(t *testing.T) {
	h := start(t, "config.yaml", "# mine\nexternal_access:\n  servers:\n    - docs # public\n    - db\n  hold_seconds: 9\n")
	seen := configedit.StateOf(&h.sync().Deployment).Mark("external_access", "servers")
	update := func(edits ...*configv1.Edit) error {
		_, err := h.UpdateDeployment(t.Context(), &configv1.UpdateDeploymentRequest{Caller: caller.Owner(), Edits: edits})
		return err
	}
	h.must(update(edit(seen, "external_access.servers", `["docs"]`), edit("", "external_access.hold_seconds", "")))
	h.wantError(update(edit(seen, "external_access.servers", `["db"]`)), codes.Aborted, "external_access.servers")
	h.wantError(update(edit("", "public_url", `"http://example.com"`)), codes.InvalidArgument, "https://")
	if got := h.read("config.yaml"); got != "# mine\nexternal_access:\n  servers:\n    - docs # public\n" {
		t.Errorf("file = %q", got)
	}
}

func TestRemoveAgentKeepsItsFileAndWorkspace(t *testing.T) {
	const notes = "agents/support/workspace/notes.md"
	h := start(t, supportFile, handWritten, notes, "kept")
	aside, err := h.remove("support")
	if h.must(err); h.read(aside) != handWritten || h.read(notes) != "kept" {
		t.Errorf("the file is now %s", h.read(aside))
	}
	if cfg := h.sync(); cfg.Agents["support"] != nil || len(cfg.Problems) != 0 || len(h.stack.Audited("config.edit")) != 1 {
		t.Errorf("agents = %v, problems = %q", cfg.Agents, cfg.Problems)
	}
	_, err = h.remove("support")
	h.wantError(err, codes.NotFound, "no agent")
	_, err = h.remove("assistant")
	h.wantError(err, codes.FailedPrecondition, "default agent")
	h.wantError(h.addAgent("support"), codes.FailedPrecondition, "a removed agent was called support")
	h.must(h.addAgent("sup"))
}

func TestReadOnlyAgentIsNeitherUpdatedNorRemoved(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may write anywhere")
	}
	h := start(t, supportFile, handWritten)
	h.must(os.Chmod(h.path("agents/support"), 0o500))
	t.Cleanup(func() { h.must(os.Chmod(h.path("agents/support"), 0o700)) })
	h.wantError(h.update("support", edit("", "description", `"x"`)), codes.FailedPrecondition, "read-only")
	_, err := h.remove("support")
	h.wantError(err, codes.FailedPrecondition, "read-only")
}
