package manual

import (
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/configfile"
)

// load reads a block as the file that its language stands for, if there is one.
func load(b block) (problems configfile.Problems, isConfiguration bool) {
	switch {
	case b.language == "yaml" && !strings.HasPrefix(b.code, "services:"): // that one is Compose's
		_, problems = configfile.Deployment([]byte(b.code))
	case b.language == "json5":
		_, problems = configfile.Agent("support", []byte(b.code))
	case b.language == "jsonc" || b.language == "json":
		problems = loadServers(b.code)
	default:
		return nil, false
	}
	return problems, true
}

// loadServers takes a whole mcp.json, or one entry of it.
func loadServers(code string) configfile.Problems {
	if strings.HasPrefix(code, `"`) {
		code = `{"mcpServers": {` + code + `}}`
	}
	_, problems := configfile.Servers([]byte(code), configfile.Workspace{Folder: "/project"})
	return problems
}

func TestExampleConfigurationsLoad(t *testing.T) {
	examples := 0
	for _, p := range readPages(t) {
		for _, b := range p.blocks {
			problems, isConfiguration := load(b)
			if isConfiguration {
				examples++
			}
			if len(problems) > 0 {
				t.Errorf("%q in\n%s", problems.Describe(p.path), b.code)
			}
		}
	}
	if examples < 20 {
		t.Errorf("found only %d examples", examples)
	}
}

func TestWrongExamplesAreFound(t *testing.T) {
	for _, b := range []block{
		{"yaml", "lisen: 127.0.0.1:1"},
		{"json5", `{ moodel: "offline" }`},
		{"jsonc", `{"mcpServers": {"s": {"comand": "x"}}}`},
		{"jsonc", `"s": {"command": "x", "sandbox": {"reed": []}}`},
	} {
		if problems, _ := load(b); len(problems) == 0 {
			t.Errorf("%s loads", b.code)
		}
	}
}
