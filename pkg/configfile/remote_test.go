package configfile_test

import (
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configfile"
)

func TestARemoteAgentStartsFromSafeDefaults(t *testing.T) {
	agent, problems := configfile.Agent("a", []byte(`{remote_agents: [null, {name: "acme", url: "https://acme.example"}]}`))
	want := config.RemoteAgent{
		Name: "acme", URL: "https://acme.example", Auth: "none", APIKeyHeader: "X-API-Key", TimeoutSeconds: 120, SameOriginEndpoint: true,
	}
	if len(problems) > 0 || !config.Equal(agent.RemoteAgents, []config.RemoteAgent{want}) {
		t.Errorf("%+v, %v", agent.RemoteAgents, problems)
	}
}

func TestAWrongRemoteAgentIsNamed(t *testing.T) {
	const good = `name: "acme", url: "https://acme.example"`
	for list, want := range map[string]string{
		`{` + good + `}`:                                    "remote_agents: must be a list",
		`[{url: "https://acme.example"}]`:                   "remote_agents[0].name: is missing",
		`[{name: "acme", url: "acme.example"}]`:             "remote_agents[0].url: must be a URL",
		`[{name: "acme", url: "https://u:p@a.example"}]`:    "must not hold a user",
		`[{` + good + `}, {` + good + `}]`:                  "remote_agents[1].name: is the name of an earlier entry",
		`[{` + good + `, auth: "bearer"}]`:                  "credential: is missing",
		`[{` + good + `, credential: "x"}]`:                 "auth: must say how",
		`[{` + good + `, auth: "oauth2", credential: "x"}]`: "client_id: is missing",
		`[{` + good + `, timeout_second: 5}]`:               `did you mean "timeout_seconds"`,
	} {
		agent, problems := configfile.Agent("a", []byte("{\nremote_agents: "+list+"}"))
		got := strings.Join(problems.Describe("f"), "\n")
		if !strings.HasPrefix(got, "f:2: ") || !strings.Contains(got, want) || agent.RemoteAgents != nil {
			t.Errorf("%s: got %q, want %q", list, got, want)
		}
	}
}
