package agentruntime

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/digest"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/pause"
	"github.com/parley-agents/parley/pkg/turn"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// A replica that starts makes up for the times that fell this shortly before.
const lookBack = time.Minute

// runSchedules sends each agent its scheduled messages. Every replica sends
// every one, under an id made from the job and the time, so one turn results.
func runSchedules(ctx context.Context, store journal.Store, live *config.Live, log hclog.Logger) {
	for last := time.Now().Add(-lookBack); ; {
		now := time.Now()
		for _, req := range dueRequests(live.Current(), last, now) {
			err := store.Bus.Persist(ctx, "send a scheduled message", func() error {
				_, _, err := store.Request(ctx, keyOf(req), req, true)
				return err
			})
			if err != nil {
				return
			}
			log.Debug("a schedule fired", "agent", req.GetAgent(), "thread", req.GetThread())
		}
		if last = now; pause.For(ctx, time.Until(now.Truncate(time.Minute).Add(time.Minute))) != nil {
			return
		}
	}
}

// dueRequests holds, for each job with a time in (after, until], the last such time.
func dueRequests(cfg *config.Config, after, until time.Time) (due []*threadv1.Request) {
	for name, agent := range cfg.Agents {
		for _, job := range agent.Schedule {
			times, err := job.Parse()
			if err != nil { // the config service refuses such a file
				continue
			}
			var at time.Time
			for next := times.Next(after); !next.IsZero() && !next.After(until); next = times.Next(next) {
				at = next
			}
			if !at.IsZero() {
				id := at.UTC().Format("2006-01-02T15:04Z") + "::" + digest.Of(job.Cron, job.Timezone, job.Message)[:8]
				due = append(due, &threadv1.Request{Id: id, Caller: caller.Schedule(name), Agent: name, Thread: turn.SchedulePrefix + id, Text: job.Message})
			}
		}
	}
	return due
}
