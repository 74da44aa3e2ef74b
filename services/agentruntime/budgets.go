package agentruntime

import (
	"context"
	"fmt"
	"time"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/digest"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
)

// budgets counts tokens by UTC day, across replicas, where a limit is set. A
// budget is checked before each model call, so calls in flight can overrun it.
type budgets struct {
	table *bus.Table[threadv1.Spent, *threadv1.Spent]
}

type budget struct {
	key, setting string
	limit        int64
}

func budgetsOf(req *threadv1.Request, limits config.Limits) (all []budget) {
	if limits.TokensPerDay > 0 {
		all = append(all, budget{digest.Of(req.GetAgent()), "tokens_per_day", limits.TokensPerDay})
	}
	if limits.CallerTokensPerDay > 0 {
		all = append(all, budget{digest.Of(req.GetAgent(), req.GetCaller().GetPrincipal()), "caller_tokens_per_day", limits.CallerTokensPerDay})
	}
	return all
}

func today() string { return time.Now().UTC().Format(time.DateOnly) }

func spentToday(spent *threadv1.Spent) int64 {
	if spent.GetDay() != today() {
		return 0
	}
	return spent.GetTokens()
}

func (b budgets) check(ctx context.Context, req *threadv1.Request, limits config.Limits) error {
	for _, budget := range budgetsOf(req, limits) {
		row, err := b.table.Get(ctx, budget.key)
		if err != nil {
			return err
		}
		if spentToday(row.Value) >= budget.limit {
			return fmt.Errorf("the budget of %d tokens a day is used up until midnight UTC (limits.%s)", budget.limit, budget.setting)
		}
	}
	return nil
}

func (b budgets) charge(ctx context.Context, req *threadv1.Request, limits config.Limits, tokens int64) error {
	for _, budget := range budgetsOf(req, limits) {
		_, err := b.table.Update(ctx, budget.key, func(spent *threadv1.Spent) (*threadv1.Spent, error) {
			return &threadv1.Spent{Day: today(), Tokens: spentToday(spent) + tokens}, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
