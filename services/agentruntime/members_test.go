package agentruntime_test

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
	"github.com/parley-agents/parley/services/agentruntime"
)

func member(name string, agents ...string) *callerv1.Caller {
	return &callerv1.Caller{Kind: callerv1.Kind_KIND_PERSON, Role: callerv1.Role_ROLE_MEMBER, Principal: "user:" + name, Reach: &callerv1.Reach{Agents: agents}}
}

func first[T any](stream interface{ Recv() (T, error) }, err error) (message T, _ error) {
	if err != nil {
		return message, err
	}
	return stream.Recv()
}

func TestTheRuntimeItselfHoldsAMemberToTheirRights(t *testing.T) {
	stack := servicetest.Start(t, home.Dir(t.TempDir()), config.Default(), service.Named(rpc.Runtime, agentruntime.New))
	runtime, ctx := runtimev1.NewRuntimeServiceClient(stack.Deps[rpc.Dashboard].RPC.Conn(rpc.Runtime)), t.Context()
	const agent = config.DefaultAgent
	for _, ask := range []*runtimev1.AskRequest{{Project: "/srv"}, {Workspace: "w"}, {Model: "offline:echo"}} {
		ask.Caller, ask.Id, ask.Agent, ask.Thread, ask.Text = member("a", agent), "1", agent, "t", "hi"
		if _, err := first(runtime.Ask(ctx, ask)); status.Code(err) != codes.PermissionDenied {
			t.Errorf("%v gave %v", ask, err)
		}
	}

	asked, err := first(runtime.Ask(ctx, &runtimev1.AskRequest{Caller: member("a", agent), Id: "1", Agent: agent, Thread: "t", Text: "hi"}))
	if err != nil {
		t.Fatal(err)
	}
	key := asked.GetAccepted().GetThreadKey()
	for who, want := range map[*callerv1.Caller]codes.Code{member("a", agent): codes.OK, member("b", agent): codes.NotFound, member("a", "other"): codes.NotFound} {
		_, watched := first(runtime.WatchThread(ctx, &runtimev1.WatchThreadRequest{Caller: who, Thread: key}))
		_, read := first(runtime.ReadThread(ctx, &runtimev1.ReadThreadRequest{Caller: who, Thread: "t"}))
		listed, err := runtime.ListThreads(ctx, &runtimev1.ListThreadsRequest{Caller: who, Principal: "user:a"})
		if status.Code(watched) != want || status.Code(read) != want || err != nil || (len(listed.GetThreads()) == 1) != (want == codes.OK) {
			t.Errorf("%v watches with %v, reads with %v, and lists %v with %v", who, watched, read, listed, err)
		}
	}
}
