package approvals

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/approval"
	"github.com/parley-agents/parley/pkg/caller"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/services/dashboard/ui"
)

// A longer call is approved only on a page of its own, where it is shown whole.
const (
	listedBytes = 16 << 10
	listedLines = 80
	glanceRunes = 120
)

func address(call *registryv1.Record) string { return inboxPath + "/" + call.GetId() }

func fitsAList(call *registryv1.Record) bool {
	if proto.Size(call) > listedBytes {
		return false
	}
	d := deedOf(call)
	return strings.Count(d.Text+unified(d.Change), "\n") <= listedLines
}

func deedOf(call *registryv1.Record) approval.Deed {
	return approval.DeedOf(call.GetName(), call.GetArguments(), nil)
}

func unified(change *approval.Change) string {
	if change == nil {
		return ""
	}
	var text strings.Builder
	for _, line := range change.Lines() {
		text.WriteString(string(line.Mark) + " " + line.Text + "\n")
	}
	return text.String()
}

// Glance is the start of what a call is about.
func Glance(tool string, arguments []byte) string {
	return glimpse(approval.Subject(tool, arguments))
}

func glimpse(text string) string { return ui.Shorten(text, glanceRunes) }

// actor is the agent that makes a call, or else the outside caller who makes it directly.
func actor(call *registryv1.Record) string {
	return cmp.Or(call.GetOrigin().GetAgent(), call.GetCaller().GetLabel())
}

// asker is who began the work, and the agents that handed it on.
func asker(who *callerv1.Caller) string {
	name := who.GetLabel()
	if caller.IsOutside(who) {
		name += ", from outside over " + strings.ToUpper(who.GetDoor())
	}
	if via := who.GetVia(); len(via) > 0 {
		name += ", through " + strings.Join(via, " → ")
	}
	return name
}

func seesThread(who *callerv1.Caller, call *registryv1.Record) bool {
	return call.GetOrigin().GetThreadKey() != "" && (caller.IsAdmin(who) || who.GetPrincipal() == call.GetCaller().GetPrincipal())
}

// standing names a call's state, and gives its colour.
func standing(call *registryv1.Record) (ui.Tone, string) {
	switch call.GetState() {
	case registryv1.State_STATE_WAITING:
		return ui.Warn, "Needs approval"
	case registryv1.State_STATE_ASKING:
		return ui.Info, "Has a question"
	case registryv1.State_STATE_UNKNOWN:
		return ui.Bad, "Outcome unknown"
	case registryv1.State_STATE_DONE:
		return ui.Good, "Done"
	case registryv1.State_STATE_FAILED:
		return ui.Neutral, "Refused or failed"
	default:
		return ui.Info, "Under way"
	}
}

func verdictText(v *registryv1.Verdict) string {
	if v.GetRemembered() {
		return "Always allowed"
	}
	return map[string]string{
		"approve": "Approved", "reject": "Refused", "answer": "Answered", "retry": "Sent again", "done": "Marked as done", "failed": "Marked as failed",
		"expired": "Expired", "revoked": "Its credential ended", "withdrawn": "No longer needed",
	}[v.GetOutcome()]
}

func verdictTone(v *registryv1.Verdict) ui.Tone {
	switch {
	case v.GetPrincipal() == "":
		return ui.Neutral
	case v.GetOutcome() == "reject" || v.GetOutcome() == "failed":
		return ui.Bad
	default:
		return ui.Good
	}
}

// audience says whose calls a rule covers.
func audience(kind, label string) string {
	return cmp.Or(map[string]string{"person": "any person", "peer": "other agents", "schedule": "its schedule"}[kind], label, kind)
}

// promise says what a rule saved from a call would allow.
func promise(who *callerv1.Caller, call *registryv1.Record) string {
	if call.GetRelay() != nil {
		return "From now on " + actor(call) + " may call " + call.GetName() + " unasked."
	}
	whom := audience(approval.Audience(who, call), call.GetCaller().GetLabel())
	return "From now on " + actor(call) + " may call " + call.GetName() + " unasked, when working for " + whom + "."
}

func argumentNames(call *registryv1.Record) []string {
	var arguments map[string]jsontext.Value
	_ = json.Unmarshal(call.GetArguments(), &arguments) // the gate has checked them
	return slices.Sorted(maps.Keys(arguments))
}

func lifetimes() []ui.Option {
	return []ui.Option{
		{Value: "", Label: "Until it is forgotten"}, {Value: "1h", Label: "An hour"}, {Value: "8h", Label: "8 hours"},
		{Value: "24h", Label: "A day"}, {Value: "168h", Label: "A week"},
	}
}

// control is the form's field for one of a question's, and its options if it has any.
func control(i int, f approval.Field) (ui.Field, []ui.Option) {
	field := ui.Field{Name: fieldName(i), Label: cmp.Or(f.Title, f.Name), Hint: f.Description, Value: string(f.Default), Required: f.Required}
	if text, err := jsontext.AppendUnquote(nil, f.Default); err == nil {
		field.Value = string(text)
	}
	choices := f.Choices()
	if len(choices) == 0 {
		field.Placeholder = strings.TrimPrefix(wanted(f), "an answer")
		return field, nil
	}
	options := []ui.Option{{Label: "Choose…"}}
	for _, choice := range choices {
		options = append(options, ui.Option{Value: choice.Text, Label: choice.Title})
	}
	return field, options
}
