package agentruntime

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// find returns the one thread that a name or a key stands for, among those that
// who may see. Of several with one name, a single one of who's own wins.
func (a *api) find(ctx context.Context, who *callerv1.Caller, name, agent string) (journal.Key, error) {
	keys := []journal.Key{journal.Key(name)}
	if agent != "" {
		keys = []journal.Key{journal.KeyOf(agent, who.GetPrincipal(), name), keys[0]}
	}
	for _, key := range slices.DeleteFunc(keys, func(key journal.Key) bool { return !key.Valid() }) { // these need no index
		if first, err := a.store.First(ctx, key); err != nil || first != nil && maySee(who, first.GetCaller().GetPrincipal(), first.GetAgent()) {
			return key, err
		}
	}
	return a.findByName(ctx, who, name, agent)
}

func (a *api) findByName(ctx context.Context, who *callerv1.Caller, name, agent string) (journal.Key, error) {
	page, err := a.ListThreads(ctx, &runtimev1.ListThreadsRequest{Caller: who, Agent: agent, Search: name})
	found := slices.DeleteFunc(page.GetThreads(), func(t *runtimev1.Thread) bool { return t.GetName() != name })
	own := slices.DeleteFunc(slices.Clone(found), func(t *runtimev1.Thread) bool { return t.GetPrincipal() != who.GetPrincipal() })
	switch {
	case err != nil:
		return "", err
	case len(found) == 0:
		return "", status.Errorf(codes.NotFound, "there is no thread %.300q; `parley threads list` shows them", name)
	case len(found) == 1:
		return journal.Key(found[0].GetKey()), nil
	case len(own) == 1:
		return journal.Key(own[0].GetKey()), nil
	}
	var choices []string
	for _, t := range found {
		choices = append(choices, fmt.Sprintf("%s (%s with %s)", t.GetKey(), t.GetPrincipal(), t.GetAgent()))
	}
	return "", status.Errorf(codes.FailedPrecondition, "several threads have that name; give --agent, or one of these keys: %s", strings.Join(choices, ", "))
}

func (a *api) CancelThread(ctx context.Context, req *runtimev1.CancelThreadRequest) (*runtimev1.CancelThreadResponse, error) {
	key, err := a.find(ctx, req.GetCaller(), req.GetThread(), req.GetAgent())
	if err != nil {
		return nil, err
	}
	thread, err := a.store.Load(ctx, key)
	if err != nil {
		return nil, err
	}
	cancel := &threadv1.Cancel{RequestId: req.GetRequestId()}
	turns := slices.DeleteFunc(thread.Turns, func(t *journal.Turn) bool { return t.Ended != nil || !journal.Cancels(cancel, t.Request) })
	if len(turns) > 0 {
		record := auditlog.By(req.GetCaller(), "turn.cancelled", string(key))
		record.Agent, record.Thread = turns[0].Request.GetAgent(), turns[0].Request.GetThread()
		a.deps.Audit.Note(record) // stopping an agent does not wait for the audit trail
		err = cancelTurns(ctx, a.store, key, req.GetRequestId())
	}
	return &runtimev1.CancelThreadResponse{Turns: uint32(len(turns))}, err
}

func cancelTurns(ctx context.Context, store journal.Store, key journal.Key, requestID string) error {
	_, err := store.Send(ctx, key, &threadv1.Input{Kind: &threadv1.Input_Cancel{Cancel: &threadv1.Cancel{RequestId: requestID}}})
	return err
}
