package approval

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

// Conditions lists what must hold for a rule to allow a call. show shortens an argument's value.
func Conditions(rule *registryv1.Rule, show func(string) string) (parts []string) {
	if project := rule.GetRef().GetProject(); project != "" {
		parts = append(parts, "project "+project)
	}
	if rule.GetThread() != "" {
		parts = append(parts, "thread "+rule.GetThread())
	}
	for _, name := range slices.Sorted(maps.Keys(rule.GetArguments())) {
		parts = append(parts, name+"="+show(string(rule.GetArguments()[name])))
	}
	if rule.GetHost() != "" {
		parts = append(parts, "url at "+rule.GetHost())
	}
	if prefix := rule.GetCommandPrefix(); len(prefix) > 0 {
		parts = append(parts, fmt.Sprintf("command starts with %q", strings.Join(prefix, " ")))
	}
	return parts
}
