package mcpimport

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/parley-agents/parley/pkg/document"
)

var bareVariable = regexp.MustCompile(`(^|[\s=:"'])\$([A-Z_][A-Z0-9_]*)\b`)

func fromCodex(entry *document.Node) {
	for from, to := range map[string]string{
		"http_headers": "headers", "startup_timeout_sec": "startTimeoutSeconds", "tool_timeout_sec": "callTimeoutSeconds",
	} {
		if n := entry.Get(from); n != nil {
			n.Key = to
		}
	}
	takeMilliseconds(entry, "startup_timeout_ms", "startTimeoutSeconds")
	for _, variable := range entry.Take("env_vars").Items() {
		if name := cmp.Or(variable.Get("name").Value(), variable.Text); entry.Get("env", name) == nil {
			entry.Section("env").Put(name, document.Text("${"+name+":-}"))
		}
	}
	for _, header := range entry.Take("env_http_headers").Items() {
		entry.Section("headers").Put(header.Key, document.Text("${"+header.Text+"}"))
	}
	if variable := entry.Take("bearer_token_env_var"); variable != nil {
		entry.Section("headers").Put("Authorization", document.Text("Bearer ${"+variable.Text+"}"))
	}
	if token := entry.Take("bearer_token"); token != nil {
		entry.Section("headers").Put("Authorization", document.Text("Bearer "+token.Text))
	}
	if scopes := entry.Take("scopes"); scopes != nil {
		entry.Section("oauth").Put("scopes", scopes)
	}
}

// fromGemini applies the settings beside the servers, and spells $NAME as ${NAME}.
func fromGemini(entry, settings *document.Node) {
	takeMilliseconds(entry, "timeout", "callTimeoutSeconds")
	allowed := settings.Get("allowed")
	if lists(settings.Get("excluded"), entry.Key) || len(allowed.Items()) > 0 && !lists(allowed, entry.Key) {
		entry.Put("disabled", document.Flag(true))
	}
	entry.Walk(func(n *document.Node) { n.Text = bareVariable.ReplaceAllString(n.Text, "${1}$${${2}}") })
}

func fromClaudeCode(entry, project *document.Node) {
	if lists(project.Get("disabledMcpServers"), entry.Key) {
		entry.Put("disabled", document.Flag(true))
	}
}

func lists(list *document.Node, name string) bool {
	return slices.ContainsFunc(list.Items(), func(n *document.Node) bool { return n.Text == name })
}

func takeMilliseconds(entry *document.Node, from, to string) {
	if ms, err := strconv.ParseFloat(entry.Take(from).Value(), 64); err == nil && ms >= 1 {
		entry.Put(to, &document.Node{Kind: document.Number, Text: strconv.FormatFloat(ms/1000, 'f', -1, 64)})
	}
}
