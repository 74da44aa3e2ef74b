package agents

import (
	"maps"
	"slices"

	"github.com/parley-agents/parley/pkg/config"
)

// Below this level reports are listed side by side, each with its manager's name.
const maxChartDepth = 6

// post is an agent's place in the chart.
type post struct {
	name    string
	agent   *config.Agent
	reports []*post
	// note says what the lines of the chart cannot.
	note string
}

// chart is who reports to whom.
type chart struct {
	teams []*post
	// alone has the agents with neither a manager nor reports.
	alone []*post
}

// orgWalk places each agent once.
type orgWalk struct {
	agents  map[string]*config.Agent
	reports map[string][]string
	placed  map[string]bool
}

func chartOf(agents map[string]*config.Agent) (c chart) {
	w, names := orgWalk{agents, map[string][]string{}, map[string]bool{}}, slices.Sorted(maps.Keys(agents))
	for _, name := range names {
		manager := agents[name].Org.Manager
		w.reports[manager] = append(w.reports[manager], name)
	}
	for _, name := range names {
		if w.placed[name] {
			continue
		}
		top := w.place(w.topOf(name), 0)
		if top.note = w.aboveTop(top.name); len(top.reports) > 0 || top.note != "" {
			c.teams = append(c.teams, top)
		} else {
			c.alone = append(c.alone, top)
		}
	}
	return c
}

// topOf follows the managers until they end, or come round again.
func (w orgWalk) topOf(name string) string {
	for seen := map[string]bool{}; !seen[name] && w.agents[w.agents[name].Org.Manager] != nil; {
		seen[name], name = true, w.agents[name].Org.Manager
	}
	return name
}

func (w orgWalk) aboveTop(name string) string {
	switch manager := w.agents[name].Org.Manager; {
	case manager == "":
		return ""
	case w.agents[manager] == nil:
		return "Reports to " + manager + ", which does not exist"
	default:
		return "Reports to " + manager + ", in a circle"
	}
}

func (w orgWalk) place(name string, depth int) *post {
	p := &post{name: name, agent: w.agents[name]}
	w.placed[name] = true
	for _, report := range w.reports[name] {
		if w.placed[report] {
			continue
		}
		below := w.place(report, depth+1)
		if p.reports = append(p.reports, below); depth >= maxChartDepth {
			p.reports, below.reports = append(p.reports, below.reports...), nil
			below.note = "Reports to " + name
		}
	}
	return p
}
