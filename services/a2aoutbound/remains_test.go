package a2aoutbound

import (
	"net/url"
	"testing"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus/embedded"
	remotev1 "github.com/parley-agents/parley/pkg/gen/parley/remote/v1"
	retentionv1 "github.com/parley-agents/parley/pkg/gen/parley/retention/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/services/a2aoutbound/peer"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAnExpiredThreadsConversationsGo(t *testing.T) {
	server := must(embedded.Start(t.TempDir(), hclog.NewNullLogger()))
	defer server.Stop()
	conn := must(server.Connect("test", hclog.NewNullLogger()))
	defer conn.Close()
	ctx, m, threads := t.Context(), newMemory(conn), map[string]thread{}
	must(0, m.ensure(ctx))
	for _, key := range []string{"gone", "kept"} {
		th := m.thread(&toolv1.CallRequest{Origin: &toolv1.Origin{ThreadKey: key}}, &remote{base: &url.URL{Host: "acme.example"}})
		must(0, th.advance(ctx, &remotev1.Conversation{ContextId: key}))
		must(0, th.stakeContext(ctx, key))
		must(0, th.stakeTask(ctx, &peer.Task{ID: key}, true))
		threads[key] = th
	}
	must((&remains{memory: m}).Erase(ctx, &retentionv1.EraseRequest{Threads: []*retentionv1.Thread{{Key: "gone"}}, Before: timestamppb.Now()}))
	for key, th := range threads {
		left := [3]bool{must(th.conversation(ctx)) != nil, must(th.claim(ctx, contextID, key)) != nil, must(th.claim(ctx, taskID, key)) != nil}
		if want := key == "kept"; left != [3]bool{want, want, want} {
			t.Errorf("of the conversation, the context and the task of %q, there are: %v", key, left)
		}
	}
}
