package trail_test

import (
	"testing"

	"github.com/parley-agents/parley/services/dashboard/trail"
)

func TestTargetKeepsTheEndOfAConfigurationFile(t *testing.T) {
	for _, c := range []struct{ action, target, want string }{
		{"config.edit", "/srv/parley/agents/support/agent.json5", "…/support/agent.json5"},
		{"config.change", "/data/config.yaml", "/data/config.yaml"},
		{"vault.set", "a/b/c/d", "a/b/c/d"},
	} {
		if got := trail.Target(c.action, c.target); got != c.want {
			t.Errorf("%s of %s: got %q, want %q", c.action, c.target, got, c.want)
		}
	}
}
