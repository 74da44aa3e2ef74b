//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"
)

func TestTurns(t *testing.T) {
	reads, writes := newRig(t, "trusted").start(), newRig(t, "trusted", "-write").start()
	agent, read, write := agentBaseline(t, reads.model), reads.turnsOverMCP(), writes.turnsOverMCP()
	a2a := reads.turnsOverA2A()
	for _, test := range []struct {
		callers int
		target  float64
	}{{32, 0.55}, {1, 0.30}} {
		rates := interleave(t, agent.callers(test.callers), read.callers(test.callers), write.callers(test.callers), a2a.callers(test.callers))
		name := fmt.Sprintf("turns, %d at once", test.callers)
		report(name+": agent baseline", rates[0], "/s")
		report(name+": over MCP", rates[1], "/s")
		atLeast(t, name+": over MCP", rates[1]/rates[0], test.target, "× agent")
		atLeast(t, name+": over A2A", rates[3]/rates[0], test.target, "× agent")
		report(name+": over MCP, with a write tool", rates[2]/rates[0], "× agent")
	}
	report("turns: peak memory", memory(reads.pid(), "VmHWM"), "MiB")
}

func TestLargerTurns(t *testing.T) {
	r := newRig(t, "trusted", "-tools", "40").start()
	agent, parley := agentBaseline(t, r.model, "-tools", "40").callers(32), r.turnsOverMCP().callers(32)
	rates := interleave(t, agent, parley, agent.with("-size", "32768"), parley.with("-size", "32768"))
	report("turns, 32 at once, 40 tools", rates[1]/rates[0], "× agent")
	report("turns, 32 at once, 40 tools, 32 KiB of text", rates[3]/rates[2], "× agent")
	report("`parley ask`, the whole command", ms(timed(21, func() { r.Must("ask", "hello") })), "ms")
}

func TestStart(t *testing.T) {
	var first, again []time.Duration
	var r *rig
	for range 5 {
		r = newRig(t, "trusted")
		first = append(first, r.timeToReady())
		r.Must("down")
		again = append(again, r.timeToReady())
		r.Must("down")
	}
	atMost(t, "ready, in an empty home", ms(median(first)), 300, "ms")
	atMost(t, "ready, again", ms(median(again)), 300, "ms")
	must(0, ask(t.Context(), r.start().Dial(), "t", "hello"))
	time.Sleep(5 * time.Second)
	atMost(t, "memory when idle", memory(r.pid(), "VmRSS"), 80, "MiB")
}
