package chat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/parley-agents/parley/pkg/approval"
	"github.com/parley-agents/parley/pkg/chat/termtext"
	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
)

const (
	resultLines = 4
	editLines   = 12
	// A line about a call is no longer than this, however wide the page.
	maxGlance = 160
)

// headline names a call in one line.
func headline(call *modelv1.ToolCall, page termtext.Page) string {
	subject, width := approval.Subject(call.GetName(), call.GetArguments()), min(page.Width, maxGlance)
	line := page.Paint(termtext.Bold, termtext.Line(call.GetName(), width)) + " " + termtext.Line(subject, width)
	return ansi.Truncate(line, width, "…")
}

// outcome is a finished call, with a glance at what came of it.
func outcome(call *modelv1.ToolCall, result string, failed bool, page termtext.Page) []string {
	mark, inner := page.Paint(termtext.Green, "✓ "), page.Indented(4)
	var body []string
	switch deed := approval.DeedOf(call.GetName(), call.GetArguments(), nil); {
	case failed:
		mark, body = page.Paint(termtext.Red, "✗ "), glance(result, inner)
	case call.GetName() == "edit_file" && deed.Change != nil:
		body = shorten(diff(deed.Change, inner), editLines)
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
func diff(change *approval.Change, page termtext.Page) (lines []string) {
	styles := map[byte]termtext.Style{'+': termtext.Green, '-': termtext.Red, '@': termtext.Dim, '\\': termtext.Dim}
	for _, line := range change.Lines() {
		folded := termtext.Fold(termtext.Exact(line.Text), page.Width-2)
		lines = append(lines, page.PaintAll(styles[line.Mark], termtext.Hang(strings.Replace(string(line.Mark), "@", " ", 1)+" ", "↪ ", folded))...)
	}
	return lines
}
