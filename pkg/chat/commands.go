package chat

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/parley-agents/parley/pkg/chat/termtext"
)

var errLeave = errors.New("the person left")

// entry is a line of a listing.
type entry struct{ name, about string }

func builtinEntries() []entry {
	return []entry{
		{"/agent", "List the agents; with a name, start a thread with that one"},
		{"/exit", "Leave the chat"},
		{"/help", "Show the commands and keys"},
		{"/mcp", "Show how the MCP servers are doing"},
		{"/model", "Show the model, or switch to provider:model or default"},
		{"/new", "Start a new thread"},
		{"/tools", "List the agent's tools; with a word, those that have it"},
		{"/tools-reload", "List every server's tools again, and retry those that failed"},
	}
}

// splitCommand takes a path such as /etc/hosts, and a line that starts with a space, for a message.
func splitCommand(text string) (name, args string, ok bool) {
	name = text
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		name, args = text[:i], strings.TrimSpace(text[i:])
	}
	path, _, _ := strings.Cut(name, ":")
	return name, args, strings.LastIndex(path, "/") == 0
}

func (s *session) command(ctx context.Context, name, args string) error {
	switch name {
	case "/agent":
		return s.switchAgent(ctx, args)
	case "/help", "/":
		s.help(ctx)
	case "/mcp":
		return s.listServers(ctx)
	case "/model":
		return s.switchModel(ctx, args)
	case "/new":
		s.startOver(ctx)
	case "/tools":
		return s.listTools(ctx, args)
	case "/tools-reload":
		return s.reloadTools(ctx)
	default:
		return s.usePrompt(ctx, name, args)
	}
	return nil
}

// columns lays entries out, one to a line.
func columns(entries []entry, page termtext.Page) (lines []string) {
	width := 0
	for _, e := range entries {
		width = max(width, ansi.StringWidth(termtext.Line(e.name, page.Width)))
	}
	for _, e := range entries {
		name := page.Paint(termtext.Cyan, termtext.Pad(termtext.Line(e.name, page.Width), width))
		lines = append(lines, "  "+name+"  "+termtext.Line(e.about, min(page.Width-width-4, maxGlance)))
	}
	return lines
}

func (s *session) list(entries []entry) {
	if len(entries) > 0 {
		s.console.print(append([]string{""}, columns(entries, s.console.page())...))
	}
}

func (s *session) help(ctx context.Context) {
	s.list(builtinEntries())
	s.list(promptEntries(s.prompts(ctx)))
	s.list([]entry{
		{"Enter", "Send; during a turn, send when it ends"},
		{"Ctrl-J", `New line; so are Alt-Enter, and Enter after \`},
		{"Up, Down", "Earlier messages"},
		{"Tab", "Complete a command"},
		{"Ctrl-C", "Cancel the turn, or clear the input"},
		{"Ctrl-D", "Leave; a running turn goes on"},
	})
}
