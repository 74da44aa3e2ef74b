package mcpimport_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/mcpimport"
)

// readOne writes one file into a scratch home and reads what is found from ~/app/src.
func readOne(t *testing.T, name, content string) (mcpimport.Source, []mcpimport.Server, error) {
	t.Helper()
	home, _ := filepath.EvalSymlinks(t.TempDir())
	for name, content := range map[string]string{name: strings.ReplaceAll(content, "HOME/", home+"/"), "app/.git/HEAD": ""} {
		path := filepath.Join(home, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	for _, source := range (mcpimport.Places{Home: home, Dir: home + "/app/src", Getenv: func(string) string { return "" }}).Find() {
		if servers, err := source.Read(); len(servers) > 0 || err != nil {
			source.Project = strings.TrimPrefix(source.Project, home)
			return source, servers, err
		}
	}
	t.Fatal("nothing was found in", name)
	return mcpimport.Source{}, nil, nil
}

func TestEachHost(t *testing.T) {
	const plain, converted = `{"mcpServers": {"s": {"command": "a"}}, "theme": "dark"}`, `{ "command": "a" }`
	for _, c := range []struct{ file, content, project, want string }{
		{".luna/mcp.json", plain, "", converted},
		{"app/.luna/mcp.json", plain, "/app", converted},
		{".config/Claude/claude_desktop_config.json", plain, "", converted},
		{"Library/Application Support/Claude/claude_desktop_config.json", plain, "", converted},
		{".claude.json", plain, "", converted},
		{".claude.json", `{"projects": {"/other": ` + plain + `, "HOME/app": {"mcpServers": {"s": {"command": "b"}}, "disabledMcpServers": ["s"]}}}`,
			"/app", `{ "command": "b", "disabled": true }`},
		{"app/.mcp.json", plain, "/app", converted},
		{".cursor/mcp.json", `{"mcpServers": {"s": {"command": "a", "managedBy": "x", "env": {"S_PASSWORD": 1234, "A": "${env:A}"}}}}`,
			"", `{ "command": "a", "env": { "S_PASSWORD": "${vault:MCP_S_PASSWORD}", "A": "${A}" } }`},
		{".config/Code/User/settings.json", `{"mcp": {"servers": {"s": {"command": "a"},},},} // mine`, "", converted},
		{"app/.vscode/mcp.json", `{"servers": {"s": {"command": "a", "args": ["${workspaceFolder}", "--token", "${input:token}"]}}}`,
			"/app", `{ "command": "a", "args": ["${workspaceFolder}", "--token", "${vault:TOKEN}"] }`},
		{".codeium/windsurf/mcp_config.json", `{"mcpServers": {"s": {"serverUrl": "https://a.example?key=one&key=two"}}}`,
			"", `{ "url": "https://a.example?key=${vault:MCP_S_KEY}&key=${vault:MCP_S_KEY2}" }`},
		{".cursor/mcp.json", `{"mcpServers": {"s": {"url": "https://a.example?key3=one&key=two&key=three"}}}`,
			"", `{ "url": "https://a.example?key3=${vault:MCP_S_KEY3}&key=${vault:MCP_S_KEY}&key=${vault:MCP_S_KEY2}" }`},
		{".gemini/settings.json", `{"mcpServers": {"s": {"httpUrl": "https://a.example", "headers": {"Key": "$KEY"}, "timeout": 1500}}}`,
			"", `{ "url": "https://a.example", "headers": { "Key": "${KEY}" }, "callTimeoutSeconds": 1.5, "type": "http" }`},
		{".gemini/settings.json", `{"mcpServers": {"s": {"command": "a", "env": {"PASSWORD": "pa$SWORD"}}}}`,
			"", `{ "command": "a", "env": { "PASSWORD": "${vault:MCP_S_PASSWORD}" } }`},
		{".gemini/settings.json", `{"mcpServers": {"s": {"command": "a", "excludeTools": ["drop"]}}}`, "", `{ "command": "a", "disabled": true }`},
		{".codex/config.toml", "\uFEFFmodel = 'x'\n[mcp_servers.s]\ncommand = 'a'\nenabled = true\nenv_vars = ['A']\nstartup_timeout_sec = 20\n",
			"", `{ "command": "a", "disabled": false, "startTimeoutSeconds": 20, "env": { "A": "${A:-}" } }`},
		{"app/.codex/config.toml", "[mcp_servers.s]\nurl = 'https://a.example'\nbearer_token_env_var = 'T'\nhttp_headers = { A = 'b' }\n",
			"/app", `{ "headers": { "A": "b", "Authorization": "Bearer ${T}" }, "url": "https://a.example" }`},
	} {
		source, servers, err := readOne(t, c.file, c.content)
		if err != nil || servers[0].Err != nil {
			t.Fatalf("%s: %+v, %v", c.file, servers, err)
		}
		if got, _ := servers[0].Entry(1); string(got) != c.want || source.Project != c.project {
			t.Errorf("%s: %s for %q, want %s for %q", c.file, got, source.Project, c.want, c.project)
		}
	}
}

func TestBrokenSourcesShowNoSecret(t *testing.T) {
	for file, content := range map[string]string{".codex/config.toml": "\nkey = hunter2", ".cursor/mcp.json": "{\n\"key\": hunter2}"} {
		if _, _, err := readOne(t, file, content); err == nil || !strings.Contains(err.Error(), file+":2:") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", file, err)
		}
	}
}
