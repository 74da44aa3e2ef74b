package agentruntime

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/digest"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/service"
)

const (
	maxContext = 200
	// A longer message id is known by its digest.
	maxMessageID = maxRequestID - contentDigits
	// A request's id is this many digits of its content's digest, and its message's id.
	contentDigits = 16
	cancelWithin  = 10 * time.Second
)

// taskAPI shows outside callers their turns as tasks. It stores nothing of its
// own but webhooks: a task is read from its thread's journal.
type taskAPI struct {
	taskv1.UnimplementedTaskServiceServer
	deps     service.Deps
	checkAsk func(*runtimev1.AskRequest) error
	reader   taskReader
	index    *taskIndex
	webhooks *webhooks
}

func newTaskAPI(turns *api) *taskAPI {
	deps := turns.deps
	a := &taskAPI{
		deps: deps, checkAsk: turns.checkAsk, reader: newTaskReader(deps),
		index: &taskIndex{store: turns.store, dir: deps.Home.Data("index")}, webhooks: newWebhooks(deps),
	}
	taskv1.RegisterTaskServiceServer(deps.RPC, a)
	return a
}

// run delivers push notifications until ctx ends.
func (a *taskAPI) run(ctx context.Context) error {
	defer a.webhooks.guard.Close()
	newPusher(a.deps, a.reader, a.webhooks).run(ctx)
	return a.index.close()
}

func (a *taskAPI) Follow(req *taskv1.FollowRequest, stream taskv1.TaskService_FollowServer) error {
	ctx, ear := stream.Context(), newEar(a.deps.Bus)
	defer ear.close()
	hook, err := a.webhooks.vet(ctx, req.GetAgent(), req.GetWebhook())
	if err != nil {
		return err
	}
	var t *task
	if req.GetMessage() != nil {
		t, err = a.begin(ctx, req, ear)
	} else {
		t, err = a.reader.open(ctx, req.GetCaller(), req.GetAgent(), req.GetTask(), ear)
	}
	if err == nil && hook != nil {
		err = a.webhooks.set(ctx, t, hook)
	}
	for err == nil {
		if err = stream.Send(&taskv1.FollowResponse{Task: t.view(req.GetWithMessage())}); err != nil || t.ended() {
			break
		}
		err = a.reader.awaitChange(ctx, t, ear)
	}
	return err
}

// begin stores a message, unless it is stored already, and returns its task.
func (a *taskAPI) begin(ctx context.Context, follow *taskv1.FollowRequest, ear *ear) (*task, error) {
	req, err := a.requestFor(follow)
	if err != nil {
		return nil, err
	}
	key := keyOf(req)
	if err := ear.listen(key.EntrySubject()); err != nil {
		return nil, err
	}
	turn, appended, err := a.reader.store.RequestOnce(ctx, key, req, req.GetNewThread())
	if err != nil {
		return nil, err
	}
	if !appended {
		return a.reader.open(ctx, req.GetCaller(), req.GetAgent(), taskID(key, turn), ear)
	}
	a.deps.Audit.Note(messageTrail(req))
	return newTask(key, turn, req, time.Now()), nil
}

// requestFor gives the same message the same id and thread every time. Other
// content under an old message id is a new message, or it would get a stale reply.
func (a *taskAPI) requestFor(follow *taskv1.FollowRequest) (*threadv1.Request, error) {
	who, agent, m := follow.GetCaller(), follow.GetAgent(), follow.GetMessage()
	if len(m.GetContext()) > maxContext {
		return nil, status.Errorf(codes.InvalidArgument, "a context's id has at most %d bytes", maxContext)
	}
	content, id := []string{who.GetPrincipal(), agent, m.GetId(), m.GetText()}, m.GetId()
	for _, image := range m.GetImages() {
		content = append(content, string(image.GetData()))
	}
	if len(id) > maxMessageID {
		id = digest.Of(id)
	}
	sum := digest.Of(content...)
	req := &threadv1.Request{
		Id: sum[:contentDigits] + id, Caller: who, Agent: agent, Text: m.GetText(), Images: m.GetImages(),
		Thread: threadPrefix(who) + cmp.Or(m.GetContext(), sum), NewThread: m.GetContext() == "",
	}
	return req, a.checkAsk(&runtimev1.AskRequest{Caller: who, Id: req.Id, Agent: agent, Thread: req.Thread, Text: req.Text, Images: req.Images})
}

func (a *taskAPI) GetTask(ctx context.Context, req *taskv1.GetTaskRequest) (*taskv1.GetTaskResponse, error) {
	t, err := a.reader.open(ctx, req.GetCaller(), req.GetAgent(), req.GetTask(), nil)
	if err != nil {
		return nil, err
	}
	return &taskv1.GetTaskResponse{Task: t.view(req.GetWithMessage())}, nil
}

func (a *taskAPI) CancelTask(ctx context.Context, req *taskv1.CancelTaskRequest) (*taskv1.CancelTaskResponse, error) {
	ear := newEar(a.deps.Bus)
	defer ear.close()
	t, err := a.reader.open(ctx, req.GetCaller(), req.GetAgent(), req.GetTask(), ear)
	if err == nil && !t.ended() {
		err = a.cancel(ctx, t, ear)
	}
	if err != nil {
		return nil, err
	}
	return &taskv1.CancelTaskResponse{Task: t.view(false)}, nil
}

func (a *taskAPI) cancel(ctx context.Context, t *task, ear *ear) error {
	record := auditlog.By(t.req.GetCaller(), "turn.cancelled", string(t.key))
	record.Agent, record.Thread = t.req.GetAgent(), t.req.GetThread()
	a.deps.Audit.Note(record)
	err := cancelTurns(ctx, a.reader.store, t.key, t.req.GetId())
	if err != nil {
		return err
	}
	ctx, stop := context.WithTimeout(ctx, cancelWithin)
	defer stop()
	for err == nil && !t.ended() {
		err = a.reader.awaitChange(ctx, t, ear)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) { // the cancel is stored, and will be obeyed
		return nil
	}
	return err
}
