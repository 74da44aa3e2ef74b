package agentruntime

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/caller"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/turn"
)

// end finishes the turn. Its open calls are stopped first, and each gets a result.
func (w *worker) end(ctx context.Context, outcome threadv1.Outcome, text string) error {
	if outcome != threadv1.Outcome_OUTCOME_DONE {
		text = strings.ToValidUTF8(w.secrets.Mask.Text(text), "\uFFFD")
	}
	for _, index := range w.turn.Open() {
		if err := w.store.Listen(ctx, w.thread); err != nil { // a stale worker must not stop its successor's calls
			return err
		}
		resp, err := w.registry.CancelCall(ctx, &registryv1.CancelCallRequest{Id: w.callID(index), Reason: "its turn ended early"})
		if err == nil {
			err = w.recordResult(ctx, w.config.Current(), index, resp.GetResult(), nil)
		}
		if err != nil {
			return err
		}
	}
	req, ended := w.turn.Request, &threadv1.Ended{Outcome: outcome, Text: text}
	w.record(&threadv1.Event{Kind: &threadv1.Event_Ended{Ended: ended}})
	if err := w.commit(ctx); err != nil {
		return err
	}
	if outcome == threadv1.Outcome_OUTCOME_FAILED {
		w.log.Warn("a turn failed", "agent", req.GetAgent(), "thread", req.GetThread(), "error", text)
	}
	if caller.IsOutside(req.GetCaller()) && !req.GetCompletesCall() {
		w.audit.Note(replyTrail(req, ended))
	}
	return nil
}

// deliver hands an ended turn's reply to the agent that asked for it.
func (w *worker) deliver(ctx context.Context) error {
	req := w.turn.Request
	if err := w.audit.Write(ctx, replyTrail(req, w.turn.Ended)); err != nil {
		return err
	}
	ended := endedFor(req, w.turn.Ended)
	result := toolresult.Text(ended.GetText())
	if ended.GetOutcome() != threadv1.Outcome_OUTCOME_DONE {
		result = toolresult.Errorf("%s gave no reply: %s", req.GetAgent(), ended.GetText())
	}
	if _, err := w.registry.CompleteCall(ctx, &registryv1.CompleteCallRequest{Id: req.GetId(), Result: result}); err != nil {
		return err
	}
	w.record(&threadv1.Event{Kind: &threadv1.Event_Delivered{Delivered: &threadv1.Delivered{}}})
	return w.commit(ctx)
}

// endedFor keeps the cause of a failure from an outside caller.
func endedFor(req *threadv1.Request, ended *threadv1.Ended) *threadv1.Ended {
	if caller.IsOutside(req.GetCaller()) && ended.GetOutcome() == threadv1.Outcome_OUTCOME_FAILED {
		return &threadv1.Ended{Outcome: ended.GetOutcome(), Text: "The agent could not finish. Its owner can see why."}
	}
	return ended
}

// messageTrail and replyTrail are the two sides of a conversation between an
// agent and another agent, or an outside caller.
func messageTrail(req *threadv1.Request) auditlog.Record {
	r := conversationTrail("conversation.message", req)
	r.Arguments = quoted(req.GetText())
	return r
}

func replyTrail(req *threadv1.Request, ended *threadv1.Ended) auditlog.Record {
	r := conversationTrail("conversation.reply", req)
	r.Outcome, r.Result = turn.OutcomeName(ended.GetOutcome()), quoted(ended.GetText())
	return r
}

func conversationTrail(action string, req *threadv1.Request) auditlog.Record {
	r := auditlog.By(req.GetCaller(), action, req.GetAgent())
	r.Agent, r.Thread, r.Call = req.GetAgent(), req.GetThread(), req.GetId()
	return r
}

func quoted(text string) []byte {
	value, _ := jsontext.AppendQuote(nil, text) // stored text is valid
	return value
}
