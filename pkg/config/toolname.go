package config

import "strings"

// ToolName is the name of a server's tool, before it is made short and unique.
// It has only characters that every model provider accepts.
func ToolName(server, tool string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, "mcp__"+server+"_"+tool)
}
