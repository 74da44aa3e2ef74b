package chat

import (
	"context"
	"slices"
	"time"

	"github.com/parley-agents/parley/pkg/approval"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

// The oldest waits of a thread are heard of; the others follow as those are decided.
const watchedWaits = 100

// waits is the calls that hold up a thread, the oldest first.
type waits []*registryv1.Record

func (w waits) has(call *registryv1.Record) bool {
	return slices.ContainsFunc(w, func(now *registryv1.Record) bool { return approval.WaitID(now) == approval.WaitID(call) })
}

// watch keeps what holds up the thread in latest until ctx ends.
func (a *asker) watch(ctx context.Context, latest chan waits) {
	req := &registryv1.WatchApprovalsRequest{ThreadKey: *a.key.Load(), Limit: watchedWaits}
	approval.Watch(ctx, a.inbox, req, func(page *registryv1.WatchApprovalsResponse) {
		select {
		case <-latest:
		default:
		}
		latest <- page.GetRecords()
	})
}

// decidedElsewhere reports false if the inbox does not answer.
func (a *asker) decidedElsewhere(ctx context.Context, call *registryv1.Record) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	resp, err := a.inbox.GetApproval(ctx, &registryv1.GetApprovalRequest{Id: call.GetId()})
	return err == nil && len(resp.GetRecord().GetVerdicts()) > len(call.GetVerdicts())
}
