//go:build bench

package bench

import (
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestToolCalls(t *testing.T) {
	reads := republishing(t)
	read, write := reads.callsOverMCP(), republishing(t, "-write").callsOverMCP()
	for _, test := range []struct {
		name, baseline string
		against        load
		flags          []string
		target         float64
	}{
		{"100-byte tool calls, 256 at once", "relay", echoBaseline(t, baseline(t, "relay")), []string{"-c", "256"}, 1.3},
		{"256 KiB tool calls, 4 at once", "floor", echoBaseline(t, harness.Binary(t, yardstick), "floor"), []string{"-c", "4", "-size", "262144"}, 0.6},
	} {
		rates := interleave(t, test.against.with(test.flags...), read.with(test.flags...), write.with(test.flags...))
		report(test.name+": "+test.baseline+" baseline", rates[0], "/s")
		report(test.name+": re-published", rates[1], "/s")
		atLeast(t, test.name+": re-published", rates[1]/rates[0], test.target, "× "+test.baseline)
		report(test.name+": re-published, a write tool", rates[2]/rates[0], "× "+test.baseline)
	}
	report("tool calls: peak memory", memory(reads.pid(), "VmHWM"), "MiB")
}

// republishing is a running rig that offers its echo server at the door, unasked.
func republishing(t *testing.T, echoFlags ...string) *rig {
	r := newRig(t, "trusted", echoFlags...)
	r.Write("config.yaml", `
external_access:
  mcp: {enabled: true}
  rate_limit: {per_minute: 0, concurrent: 0}
  servers: ["y"]
  security: {tools: {mcp__y_echo: {approval: never}}}
`)
	return r.start()
}

func (r *rig) callsOverMCP() load {
	return load{"mcp", "-url", r.URL + "/api/mcp", "-token", r.Must("tokens", "mint", "--label", "bench", "--server", "y"), "-tool", "mcp__y_echo"}
}

// echoBaseline puts a baseline in front of the echo server.
func echoBaseline(t *testing.T, program string, args ...string) load {
	address := harness.FreeAddress(t)
	serve(t, address, program, append(args, "-addr", address, harness.Binary(t, yardstick), "echo")...)
	return load{"mcp", "-url", "http://" + address + "/mcp"}
}
