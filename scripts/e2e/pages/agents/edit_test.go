package agents

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const support = "/agents/support"

func TestUntouchedFormsChangeNothingAndShowNoCredential(t *testing.T) {
	r := start(t, harness.Single)
	for _, tab := range []string{"", "/mcp", "/advanced", "/advanced/acme", "/external"} {
		r.Get(support+tab).Lacks("literal-secret", "query-secret")
		r.save(support + tab)
		r.wantFile()
	}
	for _, path := range []string{"/agents", "/agents/_chart", support} {
		if page := r.Get(path).Want(http.StatusOK, "<b>questions</b>"); strings.Contains(page.Body, "<b>") {
			t.Errorf("%s has the description as markup", path)
		}
	}
	r.save("/agents/assistant")
	if _, err := os.Stat(filepath.Join(r.Home, "agents/assistant/agent.json5")); !os.IsNotExist(err) {
		t.Errorf("the default agent got a file: %v", err)
	}
}

func TestAFormChangesItsChangedFieldsAlone(t *testing.T) {
	r := start(t, harness.Single)
	r.save(support, "system_prompt", "One\r\nTwo", "limits.steps", "", "limits.tokens_per_day", "1000000")
	r.save(support+"/advanced/acme", "url", "https://new.example/b?…")
	r.wantFile(
		`'\nBe brief.\u0000\n'`, `"One\nTwo"`, "steps: 0x10, turn_minutes: 1.50", "turn_minutes: 1.50, tokens_per_day: 1000000",
		"'https://acme.example/a?key=query-secret'", `"https://new.example/b?key=query-secret"`,
	)
}

func TestSchedule(t *testing.T) {
	r := start(t, harness.Single)
	form := r.form(support)
	copy(form["schedule"][3:], []string{"0 0 2 1 *", "Europe/Berlinn", "Count"})
	r.Submit(support, form).Want(http.StatusBadRequest, `Schedule: timezone "Europe/Berlinn"`)
	form["schedule"][4] = "Europe/Berlin"
	r.Submit(support, with(form, "drop", "0")).Want(http.StatusNoContent)
	if got := r.form(support)["schedule"]; fmt.Sprintf("%q", got) != `["0 0 2 1 *" "Europe/Berlin" "Count" "" "" ""]` {
		t.Errorf("the rows are %q", got)
	}
}

func TestRefusalsNameTheField(t *testing.T) {
	r := start(t, harness.Single)
	r.change(support, "limits.steps", "many").Want(http.StatusBadRequest, "Steps in a turn: must be a whole number")
	r.change(support, "model", "gpt").Want(http.StatusBadRequest, "Model:", "provider:model")
	r.change(support, "org.input_agents", "asistant").Want(http.StatusBadRequest, `May hear from: there is no agent "asistant"`)
	r.change(support, "system_prompt", strings.Repeat("x", 1<<20)).Want(http.StatusBadRequest, "1 MiB")
	r.change(support+"/mcp", "tools", "[").Want(http.StatusBadRequest, "Tools:")
	r.change(support+"/advanced", "egress_deny", "http://x y").Want(http.StatusBadRequest, "Denied domains:")
	r.change(support+"/advanced/acme", "url", "ftp://x", "secret", "typed").Want(http.StatusBadRequest, "Address: must be a URL")
	r.change(support+"/advanced/acme", "auth", "none").Want(http.StatusBadRequest, "Sign-in:")
	r.change(support+"/advanced/_new", "name", "acme").Want(http.StatusBadRequest, "already")
	r.change(support+"/external", "external_access.mcp", "on").Want(http.StatusBadRequest, "Public description: is missing")
	r.Get("/agents/nobody").Want(http.StatusNotFound, "no agent")
	r.wantFile()
	if secrets := r.Must("vault", "list", "--json"); secrets != "[]" {
		t.Errorf("a refused form left a secret: %s", secrets)
	}
}

func TestTwoPeopleEditAtOnce(t *testing.T) {
	r := start(t, harness.Single)
	first, second, third := r.form(support), r.form(support), r.form(support)
	r.Submit(support, with(first, "model", "ollama:first")).Want(http.StatusNoContent)
	r.Submit(support, with(second, "limits.steps", "5")).Want(http.StatusNoContent)
	clash := r.Submit(support, with(third, "model", "ollama:third")).Want(http.StatusUnprocessableEntity, "Model is now: ollama:first")
	r.wantFile("'offline'", `"ollama:first"`, "0x10", "5")

	clash.Body = `<form action="again">` + clash.Body + "</form>"
	maps.Copy(third, clash.Form("again"))
	r.Submit(support, third).Want(http.StatusNoContent)
	r.wantFile("'offline'", `"ollama:third"`, "0x10", "5")
}

func TestSwitchesKeepHandWrittenGlobs(t *testing.T) {
	r := start(t, harness.Single)
	r.Must("tools", "list") // waits for the server
	r.Get(support+"/mcp").Want(http.StatusOK, "Only the tools that the patterns allow", "mcp__fake_look").Lacks("mcp__fake_change")
	off := r.form(support + "/mcp")
	off.Del("server")
	r.Submit(support+"/mcp", off).Want(http.StatusNoContent)
	r.wantFile("  ],\n}", "  ],\n  disabled_tools: [\"mcp__fake_*\"],\n}")
	r.Get(support+"/mcp").Want(http.StatusOK, "read_file").Lacks("mcp__fake_look")
	r.save(support+"/mcp", "server", "fake")
	r.wantFile("  ],\n}", "  ],\n  disabled_tools: [],\n}")
}

func TestListSearchAndRemove(t *testing.T) {
	files := []string{"agents/broken/agent.json5", "{tols: []}", "agents/support/workspace/notes.md", "kept"}
	for i := range 500 {
		files = append(files, fmt.Sprintf("agents/a%03d/agent.json5", i), fmt.Sprintf(`{description: "Desk number%d.", org: {manager: "a%03d"}}`, i, (i+1)%500))
	}
	r := start(t, harness.Single, files...)
	r.Get("/agents").Want(http.StatusOK, "502 agents", "a049", "Next page", `did you mean "tools"?`).Lacks("number50.")
	r.Get("/agents?from=a050").Want(http.StatusOK, "number50.", "First page").Lacks("number49.")
	r.Get("/agents?q=NUMBER417+desk").Want(http.StatusOK, "a417", "1 agent")
	r.Get("/agents?q=nothing").Want(http.StatusOK, "No agent matches")
	if chart := r.Get("/agents/_chart").Want(http.StatusOK, "in a circle", "gone, which does not exist"); strings.Count(chart.Body, `class="post"`) != 502 {
		t.Errorf("the chart has %d agents", strings.Count(chart.Body, `class="post"`))
	}

	for name, code := range map[string]int{"support": http.StatusConflict, "assistant": http.StatusConflict, "../up": http.StatusBadRequest} {
		r.Submit("/agents", url.Values{"name": {name}}).Want(code)
	}
	r.Submit(support+"/remove", nil).Want(http.StatusNoContent)
	r.Submit("/agents", url.Values{"name": {"support"}}).Want(http.StatusConflict, "a removed agent was called support")
	r.Get(support).Want(http.StatusNotFound)
	r.Submit("/agents", url.Values{"name": {"support"}, "inherit": {"on"}}).Want(http.StatusNoContent)
	if _, err := os.Stat(filepath.Join(r.Home, files[2])); err != nil {
		t.Error(err)
	}
}
