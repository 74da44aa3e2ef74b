package agents

import (
	"fmt"

	"github.com/parley-agents/parley/pkg/endpoint"
)

// snippet is what one kind of client is given to reach an agent.
type snippet struct {
	client, where, text string
}

// The addresses hold no quote: a public URL is a scheme and a host, and an
// agent's name is letters, digits, '-' and '_'.
const (
	claudeCode = `claude mcp add --transport http parley '%s' --header 'Authorization: Bearer YOUR_TOKEN'`
	// Claude Desktop's file takes commands only, and on Windows splits an argument at a space.
	claudeDesktop = `{
  "mcpServers": {
    "parley": {
      "command": "npx",
      "args": ["-y", "mcp-remote", "%s", "--header", "Authorization:${PARLEY_AUTH}"],
      "env": { "PARLEY_AUTH": "Bearer YOUR_TOKEN" }
    }
  }
}`
	cursor = `{
  "mcpServers": {
    "parley": {
      "url": "%s",
      "headers": { "Authorization": "Bearer YOUR_TOKEN" }
    }
  }
}`
	a2aCurl = `curl '%s' \
  -H 'Authorization: Bearer YOUR_TOKEN' -H 'Content-Type: application/json' -H 'A2A-Version: 1.0' \
  -d '{"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message":
       {"messageId": "hello-1", "role": "ROLE_USER", "parts": [{"text": "Hello"}]}}}'`
)

func mcpSnippets(at endpoint.Agent) []snippet {
	return []snippet{
		{"Claude Code", "Run this in a terminal.", fmt.Sprintf(claudeCode, at.MCP)},
		{"Claude Desktop", "Add this to claude_desktop_config.json. It needs Node.js.", fmt.Sprintf(claudeDesktop, at.MCP)},
		{"Cursor", "Add this to ~/.cursor/mcp.json.", fmt.Sprintf(cursor, at.MCP)},
	}
}

func a2aSnippets(at endpoint.Agent) []snippet {
	return []snippet{{
		"An A2A client", "Give a client the card's address and the token, or send a message by hand. Each new message needs a new messageId.",
		fmt.Sprintf(a2aCurl, at.A2A),
	}}
}
