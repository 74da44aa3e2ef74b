package overview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/services/dashboard/ui"
)

const chartDays = 30

// use is the tokens of one day, of one agent, or of all.
type use struct {
	name          string
	input, output int64
	calls         uint64
}

func (u use) tokens() int64 { return u.input + u.output }

func (u use) plus(row *runtimev1.DailyUsage) use {
	return use{u.name, u.input + row.GetUsage().GetInputTokens(), u.output + row.GetUsage().GetOutputTokens(), u.calls + row.GetModelCalls()}
}

func (u use) String() string {
	return fmt.Sprintf("%s: %s input and %s output tokens", u.name, ui.Number(u.input), ui.Number(u.output))
}

type chart struct {
	// days has every day, the oldest first, and agents the heaviest first.
	days, agents []use
	total        use
	// top is the round number at which the scale ends.
	top int64
}

func newChart(rows []*runtimev1.DailyUsage, now time.Time) chart {
	c, byDay, byAgent := chart{total: use{name: "The last 30 days"}}, map[string]use{}, map[string]use{}
	for _, row := range rows {
		agent := byAgent[row.GetAgent()].plus(row)
		agent.name = row.GetAgent()
		c.total, byDay[row.GetDay()], byAgent[agent.name] = c.total.plus(row), byDay[row.GetDay()].plus(row), agent
	}
	for i := range chartDays {
		date := now.UTC().AddDate(0, 0, i+1-chartDays)
		day := byDay[date.Format(time.DateOnly)]
		day.name = date.Format("2 Jan")
		c.days, c.top = append(c.days, day), max(c.top, roundUp(day.tokens()))
	}
	c.agents = slices.SortedFunc(maps.Values(byAgent), func(a, b use) int {
		return cmp.Or(cmp.Compare(b.tokens(), a.tokens()), cmp.Compare(a.name, b.name))
	})
	return c
}

// roundUp returns a number that is round, and whose half is too.
func roundUp(n int64) int64 {
	step := int64(2)
	for n > 5*step {
		step *= 10
	}
	return max(step, (n+step-1)/step*step)
}

// height is of a bar of n tokens, out of 100. Any use at all can be seen.
func (c chart) height(n int64) float64 {
	if n == 0 {
		return 0
	}
	return max(0.7, 100*float64(n)/float64(c.top))
}

// short writes a number as 950, 1.2k or 34M.
func short(n int64) string {
	value, unit := float64(n), ""
	for _, next := range []string{"k", "M", "B"} {
		if value >= 999.5 {
			value, unit = value/1000, next
		}
	}
	return strconv.FormatFloat(value, 'g', 3, 64) + unit
}
