package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
)

const offlineHelp = "This is `offline`, which is not a language model: it cannot read your message.\n\n" +
	"To use a real one, add a key with `parley models login PROVIDER` (anthropic, openai, gemini or ollama); " +
	"`parley models list` shows which is in use.\n\n" +
	"Until then it runs tools. Send lines of the form `tool_name {\"argument\": \"value\"}`; `parley tools list` has the names."

// offlineReply calls the tools that the user spelt out, and then reports their results.
func offlineReply(req Request) Reply {
	d := draft{onText: req.OnText}
	results := trailingResults(req.Messages)
	if len(results) == 0 && len(req.Messages) > 0 {
		d.spelledCalls(req.Messages[len(req.Messages)-1].GetText(), req.Prompt.tools)
	}
	switch {
	case len(results) > 0:
		d.say(report(results))
	case len(d.calls) == 0:
		d.say(offlineHelp)
	}
	m := &modelv1.Message{Role: modelv1.Role_ROLE_ASSISTANT, Text: d.text.String(), Calls: d.calls, Origin: Offline}
	return Reply{Message: m, Usage: &modelv1.Usage{}}
}

func trailingResults(messages []*modelv1.Message) []*modelv1.Message {
	start := len(messages)
	for start > 0 && messages[start-1].GetRole() == modelv1.Role_ROLE_TOOL {
		start--
	}
	return messages[start:]
}

// spelledCalls also makes a call with a mistake in its name or in its JSON, so
// that the user hears of it. A line with both is prose.
func (d *draft) spelledCalls(text string, tools []*modelv1.Tool) {
	for line := range strings.Lines(text) {
		name, rest, found := strings.Cut(line, "{")
		name, arguments := strings.TrimSpace(name), jsontext.Value(strings.TrimSpace("{"+rest))
		offered := slices.ContainsFunc(tools, func(t *modelv1.Tool) bool { return t.GetName() == name })
		if found && validName(name) && (offered || arguments.IsValid()) {
			d.addCall(fmt.Sprintf("call_%d", len(d.calls)+1), name, arguments)
		}
	}
}

func report(results []*modelv1.Message) string {
	var all content
	for _, r := range results {
		var c content
		c.add(r)
		if len(c.images) > 0 {
			c.say(fmt.Sprintf("(%d image(s))", len(c.images)))
		}
		switch {
		case r.GetIsError():
			all.say(r.GetTool() + " failed: " + c.text)
		case len(results) > 1:
			all.say(r.GetTool() + ": " + c.text)
		default:
			all.say(c.text)
		}
	}
	return all.text
}
