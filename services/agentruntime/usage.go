package agentruntime

import (
	"cmp"
	"context"
	"time"

	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/caller"
	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

const (
	usualUsageDays = 30
	maxUsageDays   = 100 * 365
)

// countUsage adds the model calls of an entry to their agent's day.
func countUsage(tx *bbolt.Tx, agent string, m journal.Message) error {
	bucket, day := tx.Bucket(usageBucket), m.Time.UTC().Format(time.DateOnly)
	row := &runtimev1.DailyUsage{Day: day, Agent: agent, Usage: &modelv1.Usage{}}
	if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(bucket.Get([]byte(day+agent)), row); err != nil {
		return err
	}
	before := row.GetModelCalls()
	for _, event := range m.Entry.GetEvents() {
		if event.GetOutput() != nil || event.GetCompacted() != nil {
			row.ModelCalls++
			addUsage(row.GetUsage(), cmp.Or(event.GetOutput().GetUsage(), event.GetCompacted().GetUsage()))
		}
	}
	if row.GetModelCalls() == before {
		return nil
	}
	return putMessage(bucket, day+agent, row)
}

func addUsage(sum, more *modelv1.Usage) {
	sum.InputTokens += more.GetInputTokens()
	sum.OutputTokens += more.GetOutputTokens()
	sum.CacheReadTokens += more.GetCacheReadTokens()
	sum.CacheWriteTokens += more.GetCacheWriteTokens()
	sum.ReasoningTokens += more.GetReasoningTokens()
}

func (a *api) ListUsage(ctx context.Context, req *runtimev1.ListUsageRequest) (*runtimev1.ListUsageResponse, error) {
	days := int(min(cmp.Or(req.GetDays(), usualUsageDays), maxUsageDays))
	first, resp := time.Now().UTC().AddDate(0, 0, 1-days).Format(time.DateOnly), &runtimev1.ListUsageResponse{}
	return resp, a.threads.view(ctx, func(tx *bbolt.Tx) error {
		cursor := tx.Bucket(usageBucket).Cursor()
		for key, data := cursor.Seek([]byte(first)); key != nil; key, data = cursor.Next() {
			agent := string(key[len(time.DateOnly):])
			if !caller.MayUse(req.GetCaller(), agent) || req.GetAgent() != "" && req.GetAgent() != agent {
				continue
			}
			row := &runtimev1.DailyUsage{}
			if err := proto.Unmarshal(data, row); err != nil {
				return err
			}
			resp.Rows = append(resp.Rows, row)
		}
		return nil
	})
}
