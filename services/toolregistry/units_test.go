package toolregistry

import (
	"regexp"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

func named(server, name string, effect toolv1.Effect) *tool {
	t := newTool(refKey{server: server}, &toolv1.Tool{Name: name, Effect: effect})
	t.name = t.plain
	return &t
}

func TestNamesAreValidUniqueAndStable(t *testing.T) {
	long := strings.Repeat("x", 80)
	tools := []*tool{
		named("github", "create_issue", 0), named("a", "b_c", 0), named("a_b", "c", 0),
		named("my server", "ü/x.y", 0), named("s", long+"1", 0), named("s", long+"2", 0),
	}
	render(tools)
	seen := map[string]bool{}
	for _, tool := range tools {
		if !regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`).MatchString(tool.name) || seen[tool.name] {
			t.Errorf("%v is named %q", tool.ref, tool.name)
		}
		seen[tool.name] = true
	}
	alone := named("s", long+"2", 0)
	if render([]*tool{alone}); tools[0].name != "mcp__github_create_issue" || alone.name != tools[5].name {
		t.Errorf("got %s, and %s beside others but %s alone", tools[0].name, tools[5].name, alone.name)
	}
	if seen["mcp__a_b_c"] || !tools[1].matches([]string{"mcp__a_b_c"}) {
		t.Error("a contested name must go to nobody, and still match the rules written for it")
	}
}

func TestWhoIsAsked(t *testing.T) {
	outside := &callerv1.Caller{Kind: callerv1.Kind_KIND_OUTSIDE, Door: "mcp", Reach: &callerv1.Reach{AllAgents: true}}
	cfg := config.Default()
	cfg.Deployment.ExternalAccess.MCP.Enabled = true
	for _, profile := range []config.Profile{config.Trusted, config.Supervised, config.LockedDown} {
		agent := config.NewAgent(string(profile))
		agent.Security.Profile, agent.ExternalAccess.MCP = profile, true
		cfg.Agents[string(profile)] = agent
	}
	for _, test := range []struct {
		who   *callerv1.Caller
		agent string
		// For read, local write, write, shell, external write and admin.
		want string
	}{
		{caller.Owner(), "trusted", ".....!"},
		{caller.Owner(), "supervised", "..???!"},
		{caller.Owner(), "locked-down", ".????!"},
		{outside, "trusted", "..???!"},
		{caller.Through(outside, "locked-down"), "trusted", ".????!"},
	} {
		p, ok := policyFor(cfg, test.who, test.agent)
		got := ""
		for effect := toolv1.Effect_EFFECT_READ; effect <= toolv1.Effect_EFFECT_ADMIN; effect++ {
			got += ".?!"[p.asks(named("s", "t", effect)):][:1]
		}
		if !ok || got != test.want {
			t.Errorf("%s for %v: got %s, want %s", test.agent, test.who, got, test.want)
		}
	}
	if _, ok := policyFor(cfg, outside, config.DefaultAgent); ok {
		t.Error("an outside caller reaches an agent that is not published")
	}
}

func TestTheMostSpecificFileRuleWins(t *testing.T) {
	p := policy{profile: config.Supervised, rules: map[string]config.ToolRule{
		"mcp__s_*": {Approval: "always"}, "mcp__s_get*": {Approval: "never"}, "mcp__s_get": {Approval: "always"}, "mcp__s_*key": {Approval: "always"},
	}}
	for name, want := range map[string]asking{"list": askAlways, "get_item": askNever, "get": askAlways, "get_key": askAlways} {
		if got := p.asks(named("s", name, toolv1.Effect_EFFECT_READ)); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestSearchPutsTheBestToolFirst(t *testing.T) {
	tools := []*tool{named("github", "list_issues", 0), named("github", "create_issue_comment", 0), named("github", "create_issue", 0), named("fs", "cat", 0)}
	tools[3].spec.Description = "Reads a File."
	for query, want := range map[string]string{"create an issue": "create_issue", "comments": "create_issue_comment", "read files": "cat"} {
		if found := newSearchIndex(tools).find(query, 1); len(found) != 1 || found[0].ref.GetTool() != want {
			t.Errorf("%q: got %v, want %s", query, found, want)
		}
	}
}
