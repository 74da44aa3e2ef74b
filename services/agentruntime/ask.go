package agentruntime

import (
	"context"
	"strings"
	"unicode"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/model"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/turn"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

const (
	maxMessage    = 16 << 20
	maxImages     = 8
	maxThreadName = 300
	maxRequestID  = 100
)

// api is the runtime's contract with the gateway.
type api struct {
	runtimev1.UnimplementedRuntimeServiceServer
	deps       service.Deps
	store      journal.Store
	threads    *threadIndex
	unanswered *unanswered
}

func keyOf(req *threadv1.Request) journal.Key {
	return journal.KeyOf(req.GetAgent(), req.GetCaller().GetPrincipal(), req.GetThread())
}

func (a *api) Ask(ask *runtimev1.AskRequest, stream runtimev1.RuntimeService_AskServer) error {
	if err := a.checkAsk(ask); err != nil {
		return err
	}
	ctx, outside := stream.Context(), caller.IsOutside(ask.GetCaller())
	req, again, err := a.unanswered.requestFor(ctx, ask)
	if err != nil {
		return err
	}
	key := keyOf(req)
	watch, err := a.store.Watch(key, ask.GetLive() && !outside)
	if err != nil {
		return status.Error(codes.Unavailable, err.Error())
	}
	defer watch.Close()
	turn, req, err := a.accept(ctx, req, again)
	if err != nil {
		return err
	}
	wait := a.unanswered.begin(req, ask.GetJoin())
	defer wait.leave(ctx)
	accepted := &runtimev1.Accepted{Turn: turn, Thread: req.GetThread(), ThreadKey: string(key), RequestId: req.GetId()}
	if err := stream.Send(&runtimev1.AskResponse{Kind: &runtimev1.AskResponse_Accepted{Accepted: accepted}}); err != nil {
		return err
	}
	return watch.Follow(ctx, turn, again, func(event *threadv1.Event) error {
		if wait.see(ctx, event); outside {
			if event = forOutside(req, event); event == nil {
				return nil
			}
		}
		return stream.Send(&runtimev1.AskResponse{Kind: &runtimev1.AskResponse_Event{Event: event}})
	}, func(live *threadv1.Live) error {
		if live.GetKind() == nil || live.GetSoFar() != "" { // these are for whoever watches the whole thread
			return nil
		}
		return stream.Send(&runtimev1.AskResponse{Kind: &runtimev1.AskResponse_Live{Live: live}})
	})
}

// accept stores a request and returns its turn. One with no text stands for a
// request that is stored already, which it returns.
func (a *api) accept(ctx context.Context, req *threadv1.Request, again bool) (uint64, *threadv1.Request, error) {
	if req.GetText() == "" {
		m, err := a.store.Find(ctx, keyOf(req), req.GetId())
		if err == nil && m.Seq == 0 {
			m, err = a.store.Find(ctx, keyOf(req), "")
		}
		if err == nil && m.Seq == 0 {
			err = status.Error(codes.InvalidArgument, "that thread has no message to wait for; send one")
		}
		return m.Seq, m.Input.GetRequest(), err
	}
	seq, appended, err := a.append(ctx, req, again)
	switch {
	case err != nil || !appended:
	case caller.IsOutside(req.GetCaller()):
		a.deps.Audit.Note(messageTrail(req))
	default: // whoever watches the thread learns of the turn
		a.store.Tell(keyOf(req), &threadv1.Live{Turn: seq})
	}
	return seq, req, err
}

// append stores one copy of a request that is sent twice at once, as by a double click.
func (a *api) append(ctx context.Context, req *threadv1.Request, again bool) (seq uint64, appended bool, err error) {
	if again {
		return a.store.RequestOnce(ctx, keyOf(req), req, false)
	}
	return a.store.Request(ctx, keyOf(req), req, false)
}

// forOutside is as much of an event as an outside caller sees, or nil.
func forOutside(req *threadv1.Request, event *threadv1.Event) *threadv1.Event {
	switch {
	case event.GetEnded() != nil:
		return &threadv1.Event{Kind: &threadv1.Event_Ended{Ended: endedFor(req, event.GetEnded())}}
	case event.GetParked() != nil:
		return &threadv1.Event{Kind: &threadv1.Event_Parked{Parked: &threadv1.Parked{}}}
	case event.GetOutput() != nil:
		return &threadv1.Event{Kind: &threadv1.Event_Output{Output: &threadv1.Output{}}}
	default:
		return nil
	}
}

func (a *api) checkAsk(ask *runtimev1.AskRequest) error {
	cfg, who, name := a.deps.Config.Current(), ask.GetCaller(), ask.GetThread()
	invalid := func(format string, args ...any) error { return status.Errorf(codes.InvalidArgument, format, args...) }
	switch {
	case cfg.Agents[ask.GetAgent()] == nil, caller.IsPerson(who) && !caller.MayUse(who, ask.GetAgent()),
		caller.IsOutside(who) && (!caller.Names(who, ask.GetAgent()) || cfg.Published(who.GetDoor(), ask.GetAgent()) == nil):
		return noSuchAgent(ask.GetAgent())
	case caller.IsMember(who) && ask.GetProject()+ask.GetWorkspace()+ask.GetModel() != "":
		return status.Error(codes.PermissionDenied, "only an administrator chooses a turn's project, workspace or model")
	case ask.GetId() == "" || len(ask.GetId()) > maxRequestID:
		return invalid("a request needs an id of at most %d bytes", maxRequestID)
	case name == "" || len(name) > maxThreadName || strings.ContainsFunc(name, unicode.IsControl):
		return invalid("a thread's name has at most %d bytes, and no control characters", maxThreadName)
	case turn.Reserved(name):
		return invalid("threads whose names start with %s or %s are Parley's own", turn.PeerPrefix, turn.SchedulePrefix)
	case strings.TrimSpace(ask.GetText()) == "" && (ask.GetText() != "" || !ask.GetJoin()):
		return invalid("the message is empty")
	case len(ask.GetText()) > maxMessage:
		return invalid("the message is larger than %d MiB", maxMessage>>20)
	case len(ask.GetImages()) > maxImages:
		return invalid("a message has at most %d images", maxImages)
	}
	return nil
}

func noSuchAgent(name string) error {
	return status.Errorf(codes.NotFound, "there is no agent %.100q; `parley agents list` shows them", name)
}

func (a *api) ListModels(ctx context.Context, req *runtimev1.ListModelsRequest) (*runtimev1.ListModelsResponse, error) {
	cfg, agentModel := a.deps.Config.Current(), ""
	if req.GetAgent() != "" {
		agent := cfg.Agents[req.GetAgent()]
		if agent == nil {
			return nil, noSuchAgent(req.GetAgent())
		}
		agentModel = agent.Model
	}
	models := cfg.Deployment.Models
	providers, err := model.Providers(ctx, models, a.deps.Secrets)
	if err != nil {
		return nil, err
	}
	choice, err := model.Choose(ctx, models, agentModel, a.deps.Secrets)
	if err == nil {
		_, err = model.Resolve(ctx, models, choice.Name, a.deps.Secrets)
	}
	resp := &runtimev1.ListModelsResponse{Model: choice.Name, Reason: choice.Reason, Automatic: choice.Automatic, Providers: providers}
	if err != nil {
		resp.Error = a.deps.Secrets.Mask.Text(rpc.Message(err))
	}
	return resp, nil
}
