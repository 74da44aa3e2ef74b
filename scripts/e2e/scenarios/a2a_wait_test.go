package scenarios

import (
	"context"
	"net/http"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestA2ATaskWaitsForItsOwnerAndResumes(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		finish := make(chan struct{})
		w := start(t, options{
			mode: mode, config: "external_access: {a2a: {enabled: true}, hold_seconds: 0.3, rate_limit: {per_minute: 0}}",
			agents: map[string]string{"front": onA2A(`org: {output_agents: ["back"]}`, "talk_to_agent"), "back": `{external_access: {tools: ["*_change"]}}`},
			answer: func(rw http.ResponseWriter, r *http.Request, _ harness.ToolCall) {
				select {
				case <-finish:
					_, _ = rw.Write([]byte("changed"))
				case <-r.Context().Done():
				}
			},
		})
		w.Must("tools", "list")
		p, req := w.partner(rpc10, w.partnerToken(), "front"), saying("", talk("back", call(harness.Change, `{}`)))
		id := p.send(req).ID
		contains(t, p.await(id, a2a.TaskStateAuthRequired).Status.Message.Parts[0].Text(), "waits for its owner")
		w.Crash()

		yes := saying("", "I approve")
		yes.Message.TaskID = id
		for _, again := range []*a2a.Task{p.send(req), p.send(yes)} {
			equal(t, string(again.ID)+gist(again), string(id)+"AUTH_REQUIRED")
		}
		events := p.stream(p.SubscribeToTask(t.Context(), &a2a.SubscribeToTaskRequest{ID: id}))
		equal(t, events.until("AUTH"), "AUTH_REQUIRED")
		equal(t, len(w.tool.Calls()), 0)
		w.Must("approvals", "approve", w.awaited().ID)
		equal(t, events.until("WORKING"), "now WORKING")
		close(finish)
		equal(t, events.until(""), "reply changed, now COMPLETED")
		equal(t, len(w.tool.Calls()), 1)
	})
}

func TestA2ATaskOutlivesItsConnectionAndTheRuntime(t *testing.T) {
	w := start(t, options{mode: harness.Split, config: a2aOpen, agents: map[string]string{"assistant": onA2A("", "*")}})
	w.Must("tools", "list")
	p := w.partner(rpc03, w.partnerToken(), "assistant")
	ctx, drop := context.WithCancel(t.Context())
	first, err, _ := p.stream(p.SendStreamingMessage(ctx, saying("", call(harness.Change, `{}`)))).next()
	equal(t, err, nil)
	drop()

	events := p.stream(p.SubscribeToTask(t.Context(), &a2a.SubscribeToTaskRequest{ID: first.TaskInfo().TaskID}))
	events.until("AUTH_REQUIRED")
	w.Processes["agent-runtime"].Kill()
	w.Launch("agent-runtime")
	w.Must("approvals", "approve", w.awaited().ID)
	contains(t, events.until(""), "reply did {}, now COMPLETED")
}

func TestA2ACancelsOneTask(t *testing.T) {
	w := start(t, options{config: a2aOpen, agents: map[string]string{"assistant": onA2A("", "*")}})
	w.Must("tools", "list")
	p := w.partner(rest10, w.partnerToken(), "assistant")
	cancel := func(task *a2a.Task) {
		t.Helper()
		got, err := p.CancelTask(t.Context(), &a2a.CancelTaskRequest{ID: task.ID})
		equal(t, err, nil)
		equal(t, gist(got), "CANCELED")
	}
	head := p.await(p.begin(saying("c", call(harness.Change, `{}`))).ID, a2a.TaskStateAuthRequired)
	dropped, kept := p.begin(saying("c", "dropped")), p.begin(saying("c", "yes, I approve"))
	cancel(dropped)
	cancel(dropped)
	p.await(head.ID, a2a.TaskStateAuthRequired)
	p.await(kept.ID, a2a.TaskStateAuthRequired)
	cancel(head)
	p.await(kept.ID, a2a.TaskStateCompleted)
	equal(t, len(w.inbox())+len(w.tool.Calls()), 0)
}

func TestA2AHeldCallsEndWithTheirAccess(t *testing.T) {
	w := start(t, options{config: a2aOpen, agents: map[string]string{"assistant": onA2A("", "*")}})
	w.Must("tools", "list")
	for _, test := range []struct {
		streamed, status string
		end              func()
	}{
		{"was revoked", "401", func() { w.Must("tokens", "revoke", harness.List[approval](w.Stack, "tokens", "list")[0].ID) }},
		{"no longer available", "404", func() { w.Must("agents", "unpublish", "assistant") }},
	} {
		p, waiting := w.partner(rpc10, w.partnerToken(), "assistant"), len(w.inbox())
		events, held := p.stream(p.SendStreamingMessage(t.Context(), saying("", call(harness.Change, `{}`)))), make(chan error, 1)
		go func() {
			_, err := p.SendMessage(t.Context(), saying("", call(harness.Change, `{}`)))
			held <- err
		}()
		equal(t, events.until("AUTH"), "WORKING, now AUTH_REQUIRED")
		harness.Eventually(t, "both wait", func() bool { return len(w.inbox()) == waiting+2 })
		test.end()
		contains(t, events.until(""), test.streamed)
		contains(t, (<-held).Error(), test.status)
	}
}
