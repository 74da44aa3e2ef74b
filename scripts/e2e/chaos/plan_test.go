package chaos

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// The kinds of call, as the tools that make them.
const (
	read  = harness.Look
	write = harness.Change
	gated = harness.Shell
	talk  = "talk_to_agent"
)

// step is the calls of one answer of the model, which run in parallel.
type step []string

// plan is what the model does in one turn. The turn's message is the plan's id.
type plan struct {
	id, agent string
	steps     [][]op
}

// op is one call. No two have the same id.
type op struct {
	id, tool string
	peer     *plan
}

func (o op) call() modeltest.Call {
	if o.peer != nil {
		return modeltest.Call{Name: o.tool, Arguments: fmt.Sprintf(`{"agent":%q,"message":%q}`, o.peer.agent, o.peer.id)}
	}
	return modeltest.Call{Name: o.tool, Arguments: fmt.Sprintf(`{"op":%q}`, o.id)}
}

// result is what the model must be told of the call.
func (o op) result() string {
	if o.peer != nil {
		return o.peer.reply()
	}
	return "did " + o.id
}

func (p *plan) ops() (all []op) {
	for _, ops := range p.steps {
		all = append(all, ops...)
	}
	return all
}

// reply is the turn's right reply.
func (p *plan) reply() string {
	var results []string
	for _, o := range p.ops() {
		results = append(results, o.result())
	}
	return replyOf(p.id, results)
}

func replyOf(id string, results []string) string {
	return id + " got [" + strings.Join(results, ", ") + "]"
}

// planner holds every plan. There is an agent for each model API, and named after it.
type planner struct {
	mu    sync.Mutex
	plans map[string]*plan
}

// add plans a turn. A peer that it talks to reads and writes, and then waits for a person.
func (pl *planner) add(agent string, steps ...step) *plan {
	p := &plan{agent: agent}
	pl.mu.Lock()
	p.id = fmt.Sprint("t", len(pl.plans))
	pl.plans[p.id] = p
	pl.mu.Unlock()
	for i, tools := range steps {
		var ops []op
		for j, tool := range tools {
			o := op{id: fmt.Sprintf("%s.%d.%d", p.id, i, j), tool: tool}
			if tool == talk {
				o.peer = pl.add(peerOf(agent), step{read, write}, step{gated})
			}
			ops = append(ops, o)
		}
		p.steps = append(p.steps, ops)
	}
	return p
}

func (pl *planner) find(id string) *plan {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	return pl.plans[id]
}

func peerOf(agent string) string {
	if agent == "anthropic" {
		return "gemini"
	}
	return "anthropic"
}

// randomSteps is the work of one turn.
func randomSteps(rng *rand.Rand) []step {
	steps, tools := make([]step, 1+rng.IntN(2)), []string{read, read, read, write, write, write, gated, gated, talk}
	for i := range steps {
		for range 1 + rng.IntN(3) {
			steps[i] = append(steps[i], tools[rng.IntN(len(tools))])
		}
	}
	return steps
}

func (pl *planner) count() int {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	return len(pl.plans)
}
