package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/chat/markdown"
	"github.com/parley-agents/parley/pkg/chat/termtext"
	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

// turnView shows a turn. Live updates can be lost, so the stored events have the last word.
type turnView struct {
	console console
	// streams means that the reply is shown as it comes, and not given at the end.
	streams bool
	text    markdown.Stream
	running []*modelv1.ToolCall
	// inCalls means that the last thing printed was a call.
	inCalls bool

	lastOutput, status, retrying string
}

func newTurnView(c console) *turnView {
	_, streams := c.(*screen)
	return &turnView{console: c, streams: streams}
}

func (v *turnView) update(update *runtimev1.AskResponse) {
	v.status = ""
	switch live := update.GetLive(); {
	case live.GetText() != "" && v.streams:
		v.status = "Writing"
		v.prose(v.text.Write(live.GetText(), v.console.page()))
	case live.GetRetry() != "":
		v.retry(live.GetRetry())
	case live.GetProgress() != nil:
		v.status = progressText(live.GetProgress())
	case live.GetFinished() != nil:
		v.finish(live.GetFinished().GetCallId(), live.GetFinished().GetPreview(), live.GetFinished().GetIsError())
	default:
		v.event(update.GetEvent())
	}
	v.redraw()
}

func (v *turnView) event(event *threadv1.Event) {
	switch kind := event.GetKind().(type) {
	case *threadv1.Event_Output:
		message := kind.Output.GetMessage()
		v.lastOutput, v.running = message.GetText(), slices.Clone(message.GetCalls())
		if v.streams || len(v.running) > 0 {
			v.prose(v.text.Finish(message.GetText(), v.console.page()))
		}
		if !v.streams {
			v.console.narrate(termtext.Hang("→ ", "→ ", v.headlines()))
		}
	case *threadv1.Event_Result:
		message := kind.Result.GetMessage()
		v.finish(message.GetCallId(), message.GetText(), message.GetIsError())
	case *threadv1.Event_Parked:
		// Any other wait is covered by its question, and is over when that goes.
		if slices.ContainsFunc(kind.Parked.GetWaits(), func(w *registryv1.Wait) bool { return w.GetState() == registryv1.State_STATE_PENDING }) {
			v.status = "Waiting for another agent"
		}
	case *threadv1.Event_Compacted:
		v.note("The thread was summarised, to fit the model's context.")
	}
}

func (v *turnView) retry(reason string) {
	v.text, v.status = markdown.Stream{}, "Trying again"
	if reason != v.retrying {
		v.retrying = reason
		v.note("Trying again: " + reason)
	}
}

func (v *turnView) lost(error) {
	v.status = "Waiting for Parley"
	v.note("Lost Parley. The turn is stored, and goes on when Parley is back; waiting.")
	v.redraw()
}

func progressText(p *toolv1.Progress) string {
	if p.GetTotal() > 0 {
		return strings.TrimSpace(fmt.Sprintf("%.0f%% %s", 100*p.GetProgress()/p.GetTotal(), p.GetMessage()))
	}
	return p.GetMessage()
}

func (v *turnView) finish(id, result string, failed bool) {
	i := slices.IndexFunc(v.running, func(call *modelv1.ToolCall) bool { return call.GetId() == id })
	if i < 0 {
		return
	}
	lines := outcome(v.running[i], result, failed, v.console.page())
	if v.running = slices.Delete(v.running, i, i+1); !v.inCalls {
		lines = append([]string{""}, lines...)
	}
	v.inCalls = true
	v.redraw()
	v.console.narrate(lines)
}

func (v *turnView) prose(lines []string) {
	if len(lines) > 0 {
		v.inCalls = false
		v.redraw()
		v.console.narrate(lines)
	}
}

func (v *turnView) note(text string) {
	v.inCalls = false
	say(v.console, termtext.Dim, text)
}

func (v *turnView) headlines() (lines []string) {
	for _, call := range v.running {
		lines = append(lines, headline(call, v.console.page().Indented(2)))
	}
	return lines
}

func (v *turnView) redraw() {
	usual := "Thinking"
	if len(v.running) > 0 {
		usual = "Running"
	}
	v.console.show(activity{text: v.text.Rest(v.console.page()), calls: v.headlines(), status: cmp.Or(v.status, usual)})
}

// end keeps what was on show. A turn that is no longer followed has a nil ended.
func (v *turnView) end(ended *threadv1.Ended) {
	page := v.console.page()
	lines := v.text.Rest(page)
	if len(v.running) > 0 && v.streams {
		lines = slices.Concat(lines, []string{""}, termtext.Hang("· ", "· ", v.headlines()))
	}
	if v.streams && ended.GetOutcome() == threadv1.Outcome_OUTCOME_DONE {
		lines = append(lines, new(markdown.Stream).Finish(strings.TrimPrefix(ended.GetText(), v.lastOutput), page)...)
	}
	v.console.show(activity{})
	v.console.narrate(lines)
}
