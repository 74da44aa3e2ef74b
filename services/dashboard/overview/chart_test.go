package overview

import (
	"testing"
	"time"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
)

func TestChartSumsByUTCDayAndByAgent(t *testing.T) {
	row := func(day, agent string, input, output int64) *runtimev1.DailyUsage {
		return &runtimev1.DailyUsage{Day: day, Agent: agent, ModelCalls: 1, Usage: &modelv1.Usage{InputTokens: input, OutputTokens: output}}
	}
	evening := time.Date(2027, 2, 28, 20, 0, 0, 0, time.FixedZone("", -8*3600))
	c := newChart([]*runtimev1.DailyUsage{row("2027-01-31", "a", 10, 1), row("2027-03-01", "a", 100, 20), row("2027-03-01", "b", 1000, 200)}, evening)
	for _, pair := range [][2]use{
		{c.days[0], {"31 Jan", 10, 1, 1}},
		{c.days[1], {"1 Feb", 0, 0, 0}},
		{c.days[29], {"1 Mar", 1100, 220, 2}},
		{c.agents[0], {"b", 1000, 200, 1}},
		{c.agents[1], {"a", 110, 21, 2}},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %#v, want %#v", pair[0], pair[1])
		}
	}
	if c.top != 2000 || c.height(1320) != 66 || c.total.tokens() != 1331 {
		t.Errorf("top %d, height %v, total %d", c.top, c.height(1320), c.total.tokens())
	}
}

func TestShort(t *testing.T) {
	for n, want := range map[int64]string{0: "0", 999: "999", 1000: "1k", 1234: "1.23k", 999_499: "999k", 999_500: "1M", 2_500_000_000: "2.5B"} {
		if got := short(n); got != want {
			t.Errorf("short(%d) = %s, want %s", n, got, want)
		}
	}
}
