// Package mcpimport finds the MCP servers that other programs are set up with,
// and converts them for mcp.json with their secrets taken out.
//
// It only reads. No note or error that it returns holds a secret.
package mcpimport

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// The programs whose files differ from the common format.
const (
	claudeCode = "Claude Code"
	vsCode     = "VS Code"
	gemini     = "Gemini CLI"
	codex      = "Codex"
)

// Source is one list of servers in another program's file.
type Source struct {
	Host string
	File string
	// Project is the folder that the servers are for, or "" for all.
	Project string
	// section is the keys that lead to the servers.
	section []string
}

// Places is where to look.
type Places struct {
	// Home is the user's home folder, and Dir the current one or "".
	Home, Dir string
	Getenv    func(string) string
}

// Find returns the sources whose files exist, the user's own first.
func (p Places) Find() []Source {
	return slices.DeleteFunc(append(p.userSources(), p.projectSources()...), func(s Source) bool { return !s.exists() })
}

func (s Source) exists() bool {
	_, err := os.Stat(s.File)
	return err == nil || os.IsPermission(err)
}

func source(host, file string, section ...string) Source {
	return Source{Host: host, File: filepath.Clean(file), section: section}
}

func (p Places) userSources() []Source {
	sources := []Source{source("Luna", p.Home+"/.luna/mcp.json", "mcpServers")}
	for _, settings := range []string{cmp.Or(p.Getenv("XDG_CONFIG_HOME"), p.Home+"/.config"), p.Home + "/Library/Application Support"} {
		sources = append(sources, source("Claude Desktop", settings+"/Claude/claude_desktop_config.json", "mcpServers"))
		for _, edition := range []string{"/Code/User/", "/Code - Insiders/User/"} {
			sources = append(sources,
				source(vsCode, settings+edition+"mcp.json", "servers"),
				source(vsCode, settings+edition+"settings.json", "mcp", "servers"))
		}
	}
	return append(sources,
		source(claudeCode, p.claudeFile(), "mcpServers"),
		source("Cursor", p.Home+"/.cursor/mcp.json", "mcpServers"),
		source("Windsurf", p.Home+"/.codeium/windsurf/mcp_config.json", "mcpServers"),
		source("Windsurf", p.Home+"/.codeium/mcp_config.json", "mcpServers"),
		source(gemini, p.Home+"/.gemini/settings.json", "mcpServers"),
		source(codex, cmp.Or(p.Getenv("CODEX_HOME"), p.Home+"/.codex")+"/config.toml", "mcp_servers"))
}

func (p Places) claudeFile() string {
	return cmp.Or(p.Getenv("CLAUDE_CONFIG_DIR"), p.Home) + "/.claude.json"
}

// projectSources are those of the nearest folder, below the user's home, that
// has a file of servers or is the top of a repository.
func (p Places) projectSources() []Source {
	home, _ := filepath.EvalSymlinks(p.Home) // Dir has no links either
	var here []Source
	for dir := p.Dir; dir != "" && dir != home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		sources := p.sourcesOf(dir)
		if _, err := os.Stat(dir + "/.git"); err == nil || slices.ContainsFunc(sources[1:], Source.exists) {
			return sources
		}
		if dir == p.Dir {
			here = sources
		}
	}
	return here
}

// sourcesOf starts with the one source whose file is not in the project.
func (p Places) sourcesOf(dir string) []Source {
	sources := []Source{
		source(claudeCode, p.claudeFile(), "projects", dir, "mcpServers"),
		source("Luna", dir+"/.luna/mcp.json", "mcpServers"),
		source(claudeCode, dir+"/.mcp.json", "mcpServers"),
		source("Cursor", dir+"/.cursor/mcp.json", "mcpServers"),
		source(vsCode, dir+"/.vscode/mcp.json", "servers"),
		source(gemini, dir+"/.gemini/settings.json", "mcpServers"),
		source(codex, dir+"/.codex/config.toml", "mcp_servers"),
	}
	for i := range sources {
		sources[i].Project = dir
	}
	return sources
}
