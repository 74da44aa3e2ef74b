package configfile_test

import (
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configfile"
)

// problemsOf reads a text as the kind of file that a Markdown fence would name.
func problemsOf(kind, text string) (problems configfile.Problems) {
	switch kind {
	case "yaml":
		_, problems = configfile.Deployment([]byte(text))
	case "json5":
		_, problems = configfile.Agent("support", []byte(text))
	case "jsonc":
		_, problems = configfile.Servers([]byte(text), configfile.Workspace{Folder: "/project"})
	}
	return problems
}

func entry(keys string) string { return "{\"mcpServers\": {\n\"s\": {" + keys + "}}}" }

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for _, c := range [][3]string{
		{"yaml", "\nlisen: x", `f:2: unknown key "lisen"; did you mean "listen"?`},
		{"yaml", "models:\n  zzzzzz: 1", `f:2: models: unknown key "zzzzzz"; use one of default, providers`},
		{"yaml", "listen: ':1'\nlisten: ':2'", "f:2: listen: is already set on line 1"},
		{"yaml", "- a", "f:1: must be a set of keys"},
		{"yaml", "listen: 7420", "f:1: listen: must be host:port"},
		{"yaml", "listen: localhost:99999", "port must be"},
		{"yaml", "public_url: http://agents.example.com", "must start with https://"},
		{"yaml", "public_url: http://localhost.example.com", "must start with https://"},
		{"yaml", "public_url: https://example.com/parley", "a scheme and a host alone"},
		{"yaml", "external_access:\n  mcp: true", "f:2: external_access.mcp: must be a set of keys"},
		{"yaml", "external_access: {mcp: {enabled: maybe}}", "must be true or false"},
		{"yaml", "external_access: {allowed_hosts: [https://a.example]}", "allowed_hosts[0]: must be a host"},
		{"yaml", "models: {default: 'antropic:x'}", `did you mean "anthropic"?`},
		{"yaml", "models: {default: gpt-6}", "is not provider:model"},
		{"yaml", "models:\n  providers:\n    local: {api: openai-chat}", "f:3: models.providers.local: a provider that is not built in needs"},
		{"yaml", "models: {providers: {openai: {base_url: 'u:hunter2@host'}}}", "base_url: must be a URL"},
		{"yaml", "turns: {concurrent: 1.5}", "must be a whole number"},
		{"yaml", "\ntls: {cert: a.pem, key: ''}", "f:2: tls: needs both cert and key"},
		{"json5", "{\nsecurity: {\nprofile: 'lockeddown'}}", `f:3: security.profile: unknown value "lockeddown"; did you mean "locked-down"?`},
		{"json5", "{security: {tools: {'a_*': {}}}}", "security.tools.a_*.approval: unknown value"},
		{"json5", "{security: {tools: {'a_*': 'always'}}}", "must be a set of keys"},
		{"json5", "{systemPrompt: ''}", `did you mean "system_prompt"?`},
		{"json5", "{tools: 'read_*'}", "tools: must be a list"},
		{"json5", "{disabled_tools: ['a',\n'b[']}", "f:2: disabled_tools[1]:"},
		{"json5", "{limits: {steps: 0}}", "limits.steps: must be from 1 to"},
		{"json5", "{limits: {turn_minutes: NaN}}", "must be a finite number"},
		{"json5", "{limits: {tokens_per_day: 1e30}}", "must be a whole number"},
		{"json5", "{org: {output_agents: ['a.b']}}", "cannot name an agent"},
		{"json5", "{schedule: [{message: 'x',\ncron: '61 * * * *'}]}", "f:2: schedule[0].cron:"},
		{"json5", "{schedule: [{message: 'x', cron: '@daily', timezone: 'Berlin'}]}", "schedule[0].timezone:"},
		{"json5", "{schedule: [\n{cron: '@daily'}]}", "f:2: schedule[0].message: is missing"},
		{"jsonc", `{"mcpServer": {}}`, `did you mean "mcpServers"?`},
		{"jsonc", `{"mcpServers": [{"command": "a"}]}`, "must be a set of servers by name"},
		{"jsonc", "{\"servers\": {\"s\": {\"command\": \"a\"},\n\"s\": {\"command\": \"b\"}}}", "f:2: s: is already set on line 1"},
		{"yaml", "retention: {audit_days: 1.095}", "about 1 or 1095"},
		{"jsonc", `{"mcpServers": {"a\nb": {"command": "a"}}}`, "printable"},
		{"jsonc", entry(``), "f:2: s: needs a command or a url"},
		{"jsonc", entry(`"comand": "a"`), `f:2: s: unknown key "comand"; did you mean "command"?`},
		{"jsonc", entry(`"command": "a", "url": "https://a.example"`), "has both"},
		{"jsonc", entry(`"command": "a", "disable": true`), `did you mean "disabled"?`},
		{"jsonc", entry(`"command": "a", "sandbox": {"netwrk": false}`), `did you mean "network"?`},
		{"jsonc", entry(`"command": "a", "network": false`), "s.network: Parley cannot apply this"},
		{"jsonc", entry(`"command": "a", "includeTools": []`), "s.includeTools: Parley cannot apply this"},
		{"jsonc", entry(`"command": "a", "args": ["${command:pick}"]`), "has no meaning here"},
		{"jsonc", entry(`"url": "https://a.example", "type": "websocket"`), "s.type: unknown value"},
		{"jsonc", entry(`"url": "https://a.example", "headers": {"A": "hunter2\nB: c"}`), "a value on one line"},
	} {
		problems := problemsOf(c[0], c[1])
		got := strings.Join(problems.Describe("f"), "\n")
		if len(problems.Errors()) != 1 || !strings.Contains(got, c[2]) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\ngave %s\nwant %s", c[1], got, c[2])
		}
	}
}

func TestNothingMeansTheDefaults(t *testing.T) {
	for _, text := range []string{"", "\uFEFF\r\n", "null", "{}", `{"limits": null, "tools": null, "org": {"manager": null}}`} {
		if agent, problems := configfile.Agent("a", []byte(text)); problems != nil || !config.Equal(agent, config.NewAgent("a")) {
			t.Errorf("%q = %+v, %v", text, agent, problems)
		}
	}
	if dep, problems := configfile.Deployment([]byte("listen:\nmodels:\n  providers:\n")); problems != nil || !config.Equal(dep, config.DefaultDeployment()) {
		t.Errorf("deployment = %+v, %v", dep, problems)
	}
}

func TestAnIdentityProviderNeedsBothAddressesOverHTTPS(t *testing.T) {
	for text, want := range map[string]string{
		"{issuer: 'https://id.example.com'}":                                         "needs both issuer and jwks_url",
		"{issuer: 'https://id.example.com', jwks_url: 'http://id.example.com/jwks'}": "must start with https://",
	} {
		dep, problems := configfile.Deployment([]byte("external_access: {jwt: " + text + "}"))
		if got := problems.Describe("f"); len(got) != 1 || !strings.Contains(got[0], want) || dep.ExternalAccess.JWT.Issuer != "" {
			t.Errorf("%s: problems = %q, provider = %+v", text, got, dep.ExternalAccess.JWT)
		}
	}
}

func TestBrokenDeploymentKeepsOnlyWhatIsSafe(t *testing.T) {
	dep, _ := configfile.Deployment([]byte("listen: 127.0.0.1:0\nmodels: {default: 'ollama:q'}\nexternal_access: {mcp: {enabled: true}}\noops: 1"))
	if dep.Listen != "127.0.0.1:0" || dep.Models.Default != "ollama:q" || dep.ExternalAccess.MCP.Enabled {
		t.Errorf("deployment = %+v", dep)
	}
	dep, _ = configfile.Deployment([]byte("listen: 0.0.0.0:443\nmodels: {default: 'openai:x', providers: {openai: {baseurl: 'http://local'}}}"))
	if !config.Equal(dep, configfile.CautiousDeployment()) {
		t.Errorf("deployment = %+v", dep)
	}
}

func TestOtherHostsSpellings(t *testing.T) {
	for foreign, ours := range map[string]string{
		`"serverUrl": "https://a.example", "autoApprove": ["x"], "disabledTools": []`: `"url": "https://a.example"`,
		`"httpUrl": "https://a.example", "trust": true, "timeout": 5000`:              `"url": "https://a.example", "type": "http"`,
		`"url": "https://a.example", "type": "streamable-http", "enabled": false`:     `"url": "https://a.example", "type": "http", "disabled": true`,
		`"url": "https://a.example", "transport": "SSE", "auth": {"CLIENT_ID": "c"}`:  `"url": "https://a.example", "type": "sse", "oauth": {"clientId": "c"}`,
		`"command": "a", "args": [8080, 1.10, true], "env": {"A": 9007199254740993, "B": false, "C": null}, "cwd": null`: `"command": "a", ` +
			`"args": ["8080", "1.10", "true"], "env": {"A": "9007199254740993", "B": "false"}`,
		`"command": "${userHome}${/}a", "args": ["${workspaceFolder}/${workspaceFolderBasename}", "${env:A}${input:api-key}", "${env:-x}"]`: `"command": "${HOME}/a", ` +
			`"args": ["/project/project", "${A}${vault:API_KEY}", "${env:-x}"]`,
	} {
		got, problems := configfile.Servers([]byte(`{"inputs": [], "servers": {"s": {`+foreign+`}}}`), configfile.Workspace{Folder: "/project"})
		want, _ := configfile.Servers([]byte(entry(ours)), configfile.Workspace{})
		if problems != nil || len(got.Servers) != 1 || !config.Equal(got.Servers, want.Servers) {
			t.Errorf("%s\ngave %+v, %v", foreign, got.Servers, problems)
		}
	}
}

func TestWorkspaceOutsideAProjectIsNoFolderOfTheUsers(t *testing.T) {
	file, problems := configfile.Servers([]byte(entry(`"command": "a", "cwd": "${workspaceFolder}"`)), configfile.GlobalWorkspace("/p"))
	if file.Servers["s"].Cwd != "/p/agents/assistant/workspace" || len(problems) != 1 || problems.Broken() {
		t.Errorf("file = %+v, %v", file, problems)
	}
}

func TestAgentNames(t *testing.T) {
	for name, ok := range map[string]bool{
		"Support-2_b": true, strings.Repeat("a", 60): true,
		"": false, "a.b": false, "../a": false, "a b": false, "-a": false, "é": false, "a\n": false, "*": false, strings.Repeat("a", 61): false,
	} {
		if err := configfile.CheckAgentName(name); (err == nil) != ok {
			t.Errorf("%q: %v", name, err)
		}
	}
}
