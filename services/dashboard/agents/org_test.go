package agents

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/parley-agents/parley/pkg/config"
)

// With managers at random there are circles, chains, and managers that do not exist.
func TestChartPlacesEachAgentOnceAndTruly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for size := range 100 {
		agents := map[string]*config.Agent{}
		for i := range size {
			agents[strconv.Itoa(i)] = &config.Agent{Org: config.Org{Manager: strconv.Itoa(random.IntN(size + 2))}}
		}
		var visit func(posts []*post, above string, depth int)
		visit = func(posts []*post, above string, depth int) {
			for _, p := range posts {
				if agents[p.name] == nil || depth > maxChartDepth+1 || p.agent.Org.Manager != above && p.note == "" {
					t.Fatalf("size %d: %+v is misplaced under %q", size, p, above)
				}
				delete(agents, p.name)
				visit(p.reports, p.name, depth+1)
			}
		}
		c := chartOf(agents)
		if visit(append(c.teams, c.alone...), "", 0); len(agents) > 0 {
			t.Fatalf("size %d: %d agents are left out", size, len(agents))
		}
	}
}
