package agents

import (
	"strings"
	"testing"
)

func TestSwitches(t *testing.T) {
	for _, c := range []struct {
		tools, disabled, server string
		on                      bool
		want                    string
	}{
		{"*", "", "docs", false, "* | mcp__docs_*"},
		{"*", "bash mcp__docs_*", "docs", true, "* | bash"},
		{"bash", "", "docs", true, "bash mcp__docs_* | "},
		{"bash mcp__docs_*", "", "docs", false, "bash | "},
		{"mcp__docs_read*", "", "docs", false, "mcp__docs_read* | mcp__docs_*"},
		{"mcp__docs_read*", "mcp__docs_*", "docs", true, "mcp__docs_read* | "},
		{"mcp__docs_* *_search", "", "docs", false, "mcp__docs_* *_search | mcp__docs_*"},
		{"", "", "git.hub", true, "mcp__git_hub_* | "},
		{"*", "", "git.hub", false, "* | mcp__git_hub_*"},
		{"*", "mcp__*", "docs", true, "a wider pattern"},
		{"", "", "git", true, "the server git.hub too"},
		{"*", "", "git", false, "the server git.hub too"},
	} {
		before := toolLists{strings.Fields(c.tools), strings.Fields(c.disabled), []string{"docs", "git", "git.hub"}}
		after, err := before.switched(map[string]bool{c.server: c.on})
		got := strings.Join(after.tools, " ") + " | " + strings.Join(after.disabled, " ")
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && got != c.want {
			t.Errorf("%+v: %q, %v", c, got, err)
		}
	}
}
