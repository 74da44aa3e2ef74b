package toolregistry

import (
	"bytes"
	"context"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/approval"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/digest"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/pkg/shellcmd"
)

// byRule begins the approver of a call that a rule allowed.
const byRule = "rule:"

// rules is the remembered approvals. They are read when a call would otherwise
// wait, so forgetting one holds at once on every replica.
type rules struct {
	table *bus.Table[registryv1.Rule, *registryv1.Rule]
}

func ruleKey(agent, id string) string { return digest.Of(agent) + "." + id }

// covers reports whether a rule is for who's kind of caller or, if a member saved it, for who alone.
func covers(rule *registryv1.Rule, who *callerv1.Caller) bool {
	return rule.GetAudience() == approval.KindOf(who) || caller.IsPerson(who) && rule.GetAudience() == who.GetPrincipal()
}

func hasLapsed(rule *registryv1.Rule) bool {
	return rule.GetExpires() != nil && time.Now().After(rule.GetExpires().AsTime())
}

// covering returns a rule that allows a call of t, or nil.
func (r *rules) covering(ctx context.Context, call *registryv1.Record, t *tool) (*registryv1.Rule, error) {
	args := sync.OnceValue(func() arguments { return parseArguments(call.GetArguments()) })
	var prefixes [][]string
	for row, err := range r.table.All(ctx, ruleKey(call.GetOrigin().GetAgent(), "*")) {
		if err != nil {
			return nil, err
		}
		rule := row.Value
		if !applies(rule, call, t) || !admits(rule, args) {
			continue
		}
		// Several rules may share out the commands of one script.
		if prefixes = append(prefixes, rule.GetCommandPrefix()); len(rule.GetCommandPrefix()) == 0 || shellcmd.AllStartWith(args().text("command"), prefixes...) {
			return rule, nil
		}
	}
	return nil, nil
}

func applies(rule *registryv1.Rule, call *registryv1.Record, t *tool) bool {
	ref := keyOf(rule.GetRef())
	if ref.tool == "" {
		ref.tool = t.ref.GetTool()
	}
	return ref == keyOf(t.ref) && !hasLapsed(rule) && covers(rule, call.GetCaller()) &&
		(rule.GetThreadKey() == "" || rule.GetThreadKey() == call.GetOrigin().GetThreadKey())
}

func admits(rule *registryv1.Rule, args func() arguments) bool {
	for name, want := range rule.GetArguments() {
		if !bytes.Equal(args().value(name), want) {
			return false
		}
	}
	return rule.GetHost() == "" || rule.GetHost() == args().host()
}

// arguments is a call's top-level arguments.
type arguments map[string]jsontext.Value

func parseArguments(raw []byte) (args arguments) {
	_ = json.Unmarshal(raw, &args) // checkArguments has passed them
	return args
}

// value is an argument in one spelling, with its numbers' digits untouched. It
// is nil if a twin in another case exists, which some servers would read instead.
func (args arguments) value(name string) []byte {
	for other := range args {
		if other != name && strings.EqualFold(other, name) {
			return nil
		}
	}
	value, err := jsontext.AppendFormat(nil, args[name], jsontext.ReorderRawObjects(true))
	if err != nil {
		return nil
	}
	return value
}

// text is empty unless the argument is a string.
func (args arguments) text(name string) string {
	text, _ := jsontext.AppendUnquote(nil, args.value(name))
	return string(text)
}

// host is the scheme, host and port of the "url" argument, or "".
func (args arguments) host() string {
	u, err := url.Parse(args.text("url"))
	if err != nil || u.Host == "" || u.User != nil {
		return ""
	}
	return strings.ToLower(u.Scheme + "://" + u.Host)
}
