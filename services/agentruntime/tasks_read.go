package agentruntime

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

var (
	errNoTask     = status.Error(codes.NotFound, "you have no such task with this agent")
	errNotReached = status.Error(codes.NotFound, "the agent is not published to you")
)

// taskReader works out how tasks stand. Given an ear, which may be nil, it first
// listens wherever a change to its answer would be heard.
type taskReader struct {
	config *config.Live
	store  journal.Store
	calls  *bus.Table[registryv1.Record, *registryv1.Record]
}

func newTaskReader(deps service.Deps) taskReader {
	return taskReader{config: deps.Config, store: journal.Store{Bus: deps.Bus}, calls: bus.NewTable[registryv1.Record](deps.Bus, bus.CallsTable)}
}

func (r taskReader) reaches(who *callerv1.Caller, agent string) bool {
	return who.GetDoor() == taskDoor && caller.Names(who, agent) && r.config.Current().Published(taskDoor, agent) != nil
}

// find is the only way from an id to a task, and checks that it is who's own.
func (r taskReader) find(ctx context.Context, who *callerv1.Caller, agent, id string) (*task, error) {
	if !r.reaches(who, agent) {
		return nil, errNotReached
	}
	key, turn, ok := parseTaskID(id)
	if !ok {
		return nil, errNoTask
	}
	m, err := r.store.InputAt(ctx, key, turn)
	if err != nil {
		return nil, err
	}
	req := m.Input.GetRequest()
	if !isTask(req) || req.GetAgent() != agent || req.GetCaller().GetPrincipal() != who.GetPrincipal() {
		return nil, errNoTask
	}
	return newTask(key, turn, req, m.Time), nil
}

// open finds a task, and reads how it stands.
func (r taskReader) open(ctx context.Context, who *callerv1.Caller, agent, id string, ear *ear) (*task, error) {
	t, err := r.find(ctx, who, agent, id)
	if err != nil {
		return nil, err
	}
	return t, r.refresh(ctx, t, ear)
}

func (r taskReader) refresh(ctx context.Context, t *task, ear *ear) error {
	if err := ear.listen(t.key.EntrySubject()); err != nil {
		return err
	}
	for m, err := range r.store.EntriesAfter(ctx, t.key, t.read) {
		if err != nil {
			return err
		}
		t.read = m.Seq
		if t.apply(m); t.ended() {
			return nil
		}
	}
	state, err := r.threadState(ctx, t.key, ear)
	if err == nil {
		t.state = state
	}
	return err
}

// threadState is the state of every unfinished turn of a thread, since they go in order.
func (r taskReader) threadState(ctx context.Context, key journal.Key, ear *ear) (taskv1.State, error) {
	if err := ear.listen(key.EntrySubject()); err != nil {
		return 0, err
	}
	waits, err := r.store.Waits(ctx, key)
	for _, wait := range waits {
		if state, err := r.callState(ctx, wait.GetId(), ear); err != nil || state == taskv1.State_STATE_WAITING {
			return state, err
		}
	}
	return taskv1.State_STATE_WORKING, err
}

// callState asks the call's own record, since the journal is silent from a
// decision to its result. Peers' threads form a tree, so the recursion ends.
func (r taskReader) callState(ctx context.Context, id string, ear *ear) (taskv1.State, error) {
	if err := ear.listen(bus.ApprovalDecided); err != nil {
		return 0, err
	}
	row, err := r.calls.Get(ctx, id)
	switch call := row.Value; call.GetState() {
	case registryv1.State_STATE_WAITING, registryv1.State_STATE_ASKING, registryv1.State_STATE_UNKNOWN:
		return taskv1.State_STATE_WAITING, nil
	case registryv1.State_STATE_PENDING:
		peer, _, notTalk := peerRequest(&toolv1.CallRequest{Id: id, Caller: call.GetCaller(), Origin: call.GetOrigin(), Arguments: call.GetArguments()})
		if notTalk == nil && call.GetRef().GetTool() == talkTool {
			return r.threadState(ctx, peer, ear)
		}
	}
	return taskv1.State_STATE_WORKING, err
}
