//go:build bench

package bench

import (
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const rounds = 3

// load is the arguments of a yardstick driver.
type load []string

func (l load) with(args ...string) load { return slices.Concat(l, args) }

func (l load) callers(n int) load { return l.with("-c", strconv.Itoa(n)) }

// interleave runs loads in turn, several times over, and returns each one's
// median calls a second. A driver fails unless every reply is right.
func interleave(t *testing.T, loads ...load) []float64 {
	rates := make([][]float64, len(loads))
	for range rounds {
		for i, l := range loads {
			line := harness.Spawn(t, exec.Command(harness.Binary(t, yardstick), l.with("-d", "3s", "-warmup", "500ms")...)).Output()
			t.Log(line)
			var result struct {
				Rate float64 `json:"calls_per_s"`
			}
			must(0, json.Unmarshal([]byte(line), &result))
			rates[i] = append(rates[i], result.Rate)
		}
	}
	medians := make([]float64, len(loads))
	for i := range loads {
		medians[i] = median(rates[i])
	}
	return medians
}

// turnsOverMCP drives ask_assistant with a minted token.
func (r *rig) turnsOverMCP() load {
	// Without its tool an agent still echoes, and only the model's count shows it.
	r.t.Cleanup(func() {
		var stats struct {
			Direct int `json:"direct"`
		}
		if must(0, json.Unmarshal([]byte(get("http://"+r.model+"/stats")), &stats)); stats.Direct > 0 {
			r.t.Errorf("%d turns made no tool call", stats.Direct)
		}
	})
	return load{"mcp", "-url", r.URL + "/api/mcp", "-token", r.Must("tokens", "mint", "--label", "bench", "--all-agents"), "-tool", "ask_assistant", "-arg", "message"}
}

func (r *rig) turnsOverA2A() load {
	return load{"a2a", "-url", r.URL + "/api/a2a/agents/assistant", "-token", r.Must("tokens", "mint", "--label", "bench", "--all-agents")}
}

func agentBaseline(t *testing.T, model string, echoFlags ...string) load {
	address := harness.FreeAddress(t)
	args := append([]string{"-addr", address, "-model", "http://" + model + "/v1", harness.Binary(t, yardstick), "echo"}, echoFlags...)
	serve(t, address, baseline(t, "agent"), args...)
	return load{"mcp", "-url", "http://" + address + "/mcp", "-tool", "ask_agent", "-arg", "message"}
}
