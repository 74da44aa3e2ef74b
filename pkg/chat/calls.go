package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/charmbracelet/x/ansi"
	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/chat/termtext"
	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
)

const (
	resultLines = 4
	editLines   = 12
	// A line about a call is no longer than this, however wide the page.
	maxGlance = 160
)

// arguments is those of the built-in tools that say what a call does.
type arguments struct {
	Command string  `json:"command"`
	Seconds float64 `json:"timeout_seconds"`
	URL     string  `json:"url"`
	Pattern string  `json:"pattern"`
	Path    string  `json:"path"`
	Content string  `json:"content"`
	Old     string  `json:"old_string"`
	New     string  `json:"new_string"`
	All     bool    `json:"replace_all"`
}

func argumentsOf(raw []byte) (args arguments) {
	if json.Unmarshal(raw, &args) != nil {
		return arguments{}
	}
	return args
}

// headline names a call in one line.
func headline(call *modelv1.ToolCall, page termtext.Page) string {
	args, width := argumentsOf(call.GetArguments()), min(page.Width, maxGlance)
	subject := cmp.Or(strings.ReplaceAll(strings.TrimSpace(args.Command), "\n", " ↵ "), args.URL, strings.TrimSpace(args.Pattern+" "+args.Path))
	if subject == "" || strings.HasPrefix(call.GetName(), "mcp__") {
		subject = strings.TrimPrefix(string(call.GetArguments()), "{}")
	}
	line := page.Paint(termtext.Bold, termtext.Line(call.GetName(), width)) + " " + termtext.Line(subject, width)
	return ansi.Truncate(line, width, "…")
}

// outcome is a finished call, with a glance at what came of it.
func outcome(call *modelv1.ToolCall, result string, failed bool, page termtext.Page) []string {
	mark, inner := page.Paint(termtext.Green, "✓ "), page.Indented(4)
	var body []string
	switch args := argumentsOf(call.GetArguments()); {
	case failed:
		mark, body = page.Paint(termtext.Red, "✗ "), glance(result, inner)
	case call.GetName() == "edit_file":
		body = shorten(diff(args.Old+"\n", args.New+"\n", inner), editLines)
	case call.GetName() != "read_file":
		body = glance(strings.TrimSuffix(result, "[exit status 0]"), inner)
	}
	return append([]string{mark + headline(call, page.Indented(2))}, termtext.Hang("    ", "    ", body)...)
}

func glance(result string, page termtext.Page) (lines []string) {
	for line := range strings.Lines(result) {
		if line = termtext.Line(ansi.Strip(line), min(page.Width, maxGlance)); line == "" {
			continue
		}
		if len(lines) == resultLines {
			lines = append(lines, "…")
			break
		}
		lines = append(lines, line)
	}
	return page.PaintAll(termtext.Dim, lines)
}

// shorten keeps the first lines, and counts the others.
func shorten(lines []string, most int) []string {
	if len(lines) <= most+1 {
		return lines
	}
	return append(slices.Clone(lines[:most]), fmt.Sprintf("… %d more lines", len(lines)-most))
}

// diff lays out a change. A line that is folded goes on behind a margin, so it
// cannot pass for another.
func diff(before, after string, page termtext.Page) (lines []string) {
	styles := map[byte]termtext.Style{'+': termtext.Green, '-': termtext.Red, '@': termtext.Dim, '\\': termtext.Dim}
	_, hunks, _ := strings.Cut(udiff.Unified("a", "b", before, after), "@@\n")
	for line := range strings.Lines(hunks) {
		folded := termtext.Fold(termtext.Exact(strings.TrimSuffix(line[1:], "\n")), page.Width-2)
		if line[0] == '@' {
			folded = []string{"…"}
		}
		lines = append(lines, page.PaintAll(styles[line[0]], termtext.Hang(strings.Replace(line[:1], "@", " ", 1)+" ", "↪ ", folded))...)
	}
	return lines
}
