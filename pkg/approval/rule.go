package approval

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/caller"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

// KindOf is the kind of caller that a rule is saved for.
func KindOf(who *callerv1.Caller) string {
	switch {
	case caller.IsOutside(who):
		return who.GetPrincipal()
	case who.GetKind() == callerv1.Kind_KIND_SCHEDULE:
		return "schedule"
	case caller.IsPerson(who):
		return "person"
	default:
		return "peer"
	}
}

// Audience is whom a rule covers that saver makes from a call. A member's covers only them.
func Audience(saver *callerv1.Caller, call *registryv1.Record) string {
	if caller.IsMember(saver) {
		return saver.GetPrincipal()
	}
	return KindOf(call.GetCaller())
}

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
