package agentruntime

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/auditlog"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

func (a *api) ListThreads(ctx context.Context, req *runtimev1.ListThreadsRequest) (*runtimev1.ListThreadsResponse, error) {
	threads, err := a.threads.list(ctx, func(t *runtimev1.Thread) bool { return req.GetAgent() == "" || t.GetAgent() == req.GetAgent() })
	if limit := int(req.GetLimit()); limit > 0 && len(threads) > limit {
		threads = threads[:limit]
	}
	return &runtimev1.ListThreadsResponse{Threads: threads}, err
}

// find returns the one thread that a name or a key stands for. Of several with
// one name, a single one of the caller's own wins.
func (a *api) find(ctx context.Context, who *callerv1.Caller, name, agent string) (journal.Key, error) {
	if own := journal.KeyOf(agent, who.GetPrincipal(), name); agent != "" {
		for _, err := range a.store.All(ctx, own) { // if it has any message, no index is needed
			return own, err
		}
	}
	found, err := a.threads.list(ctx, func(t *runtimev1.Thread) bool {
		return t.GetKey() == name || t.GetName() == name && (agent == "" || t.GetAgent() == agent)
	})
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

func (a *api) ReadThread(req *runtimev1.ReadThreadRequest, stream runtimev1.RuntimeService_ReadThreadServer) error {
	ctx := stream.Context()
	key, err := a.find(ctx, req.GetCaller(), req.GetThread(), req.GetAgent())
	if err != nil {
		return err
	}
	var turns transcript
	for m, err := range a.store.All(ctx, key) {
		if err != nil {
			return err
		}
		for turns.add(m); len(turns.open) > 0 && hasEnded(turns.open[0]); turns.open = turns.open[1:] {
			if err := stream.Send(turns.open[0]); err != nil {
				return err
			}
		}
	}
	for _, turn := range turns.open {
		if err := stream.Send(turn); err != nil {
			return err
		}
	}
	return nil
}

// transcript groups a thread's messages by turn.
type transcript struct {
	open []*runtimev1.ReadThreadResponse
	ids  map[string]bool
}

func (t *transcript) add(m journal.Message) {
	if req := m.Input.GetRequest(); req != nil && !t.ids[req.GetId()] {
		if t.ids == nil {
			t.ids = map[string]bool{}
		}
		t.ids[req.GetId()] = true
		t.open = append(t.open, &runtimev1.ReadThreadResponse{Turn: m.Seq, Requested: timestamppb.New(m.Time), Request: req})
	}
	for _, turn := range t.open {
		if turn.GetTurn() == m.Entry.GetTurn() {
			turn.Events = append(turn.Events, m.Entry.GetEvents()...)
		}
	}
}

func hasEnded(turn *runtimev1.ReadThreadResponse) bool {
	return slices.ContainsFunc(turn.GetEvents(), func(e *threadv1.Event) bool { return e.GetEnded() != nil })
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
