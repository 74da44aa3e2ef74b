//go:build long

package limits

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// Ten times the input may cost this many times as much. A square would cost a hundred.
const (
	inStep   = 25
	cpuNoise = 750 * time.Millisecond
)

// load is an input of some size, and what shows that it was served.
type load struct {
	name  string
	usual int
	want  string
	serve func(n int) string
}

func TestTenTimesTheInputCostsAboutTenTimesAsMuch(t *testing.T) {
	r := start(t)
	for _, l := range append(throughTheDoors(r), atHome(r)...) {
		r.cost(l, 1+l.usual/100) // the first use of anything costs more
		cpu, allocated := r.cost(l, l.usual)
		moreCPU, moreAllocated := r.cost(l, 10*l.usual)
		t.Logf("%s: %v and %.1f MiB for %d; %v and %.1f MiB for ten times that", l.name, cpu, allocated/mib, l.usual, moreCPU, moreAllocated/mib)
		if moreCPU > inStep*cpu+cpuNoise || moreAllocated > inStep*allocated {
			t.Errorf("the cost of %s grows faster than its size", l.name)
		}
	}
}

func (r *rig) cost(l load, size int) (time.Duration, float64) {
	cpu, allocated := r.cpu(), r.allocated()
	if answer := l.serve(size); !strings.Contains(answer, l.want) {
		r.t.Fatalf("%s of %d: %.400s", l.name, size, answer)
	}
	return r.cpu() - cpu, r.allocated() - allocated
}

func throughTheDoors(r *rig) []load {
	relay := func(form string) func(int) string {
		return func(n int) string { return r.mcp("mcp__far_t0", fmt.Sprintf(form, n)) }
	}
	return []load{
		{"a message over MCP", 500 * kib, "fine", func(n int) string {
			return r.mcp("ask_assistant", fmt.Sprintf(`{"message":%q}`, prose(n)))
		}},
		{"parts over A2A", 2000, "fine", func(n int) string { return r.a2a("", numbered(n, `{"text":"part %d"}`, ",")) }},
		{"keys in arguments", 20_000, "item 0", func(n int) string { return r.mcp("mcp__far_t0", "{"+numbered(n, `"k%d":1`, ",")+"}") }},
		{"a result", mib, "item 0", relay(`{"bytes":%d}`)},
		{"items in a result", 10_000, "item 0", relay(`{"items":%d}`)},
	}
}

func atHome(r *rig) []load {
	return []load{
		{"a result for a model", 10_000, "item 0", func(n int) string { return r.command(fmt.Sprintf(`mcp__far_t0 {"items":%d}`, n), "ask", "-") }},
		{"calls in a step", 20, "exit 0", func(n int) string { return r.command(fmt.Sprint("calls ", n), "ask", "-") }},
		{"a reply and its page", 6 * kib, "<em>naïve</em>", func(n int) string {
			r.command(fmt.Sprint("words ", n), "ask", "--thread", fmt.Sprint("page", n), "-")
			newest := harness.List[struct {
				Key string `json:"key"`
			}](r.Stack, "threads", "list", "--limit", "1")
			return r.admin.Get("/chat/" + newest[0].Key).Body
		}},
		{"a file written and edited", 500 * kib, "exit 0", func(n int) string {
			r.tool("write_file", fmt.Sprintf(`{"path":"notes.md","content":%q}`, prose(n)))
			return r.tool("edit_file", `{"path":"notes.md","old_string":"naïve","new_string":"plain","replace_all":true}`)
		}},
		{"a server's tools", 500, "mcp__many_t0", func(n int) string {
			r.Must("mcp", "add", "many", "--url", fmt.Sprint(r.far, "/", n))
			defer r.Must("mcp", "remove", "many")
			return r.command("", "tools", "list")
		}},
		// This comes last, since every later edit has the file read again.
		{"an agent's file", 3000, "exit 0 fine", func(n int) string {
			r.Write("agents/long/agent.json5", "{disabled_tools: ["+numbered(n, `"tool_%d"`, ",\n")+"]}")
			return r.command("", "ask", "--agent", "long", "hi")
		}},
	}
}
