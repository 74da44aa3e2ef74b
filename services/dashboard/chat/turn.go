package chat

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
)

// A thread shows this many bytes of a message, and of a call's arguments or result.
const (
	shownMessage = 8 << 10
	shownDetail  = 3 << 10
	maxDraft     = 1 << 20
)

// turnView is a turn as it is shown: what is stored, and what was heard since.
type turnView struct {
	key       string
	number    uint64
	requested time.Time
	request   *threadv1.Request
	timeline  timeline
	// said is what the model wrote beside its calls.
	said   []string
	tokens int64
	ended  *threadv1.Ended
	queued bool
	// whole means that nothing is cut short.
	whole bool

	// draft is the text that the model is writing, and midway that its start may have been missed.
	draft  strings.Builder
	midway bool
	note   string
}

func newTurnView(key string, stored *runtimev1.ReadThreadResponse) *turnView {
	t := &turnView{key: key, number: stored.GetTurn(), requested: stored.GetRequested().AsTime(), request: stored.GetRequest()}
	t.timeline.last = t.requested
	t.add(stored.GetEvents())
	return t
}

func (t *turnView) open() bool { return t.ended == nil }

func (t *turnView) running() bool { return t.open() && !t.queued && t.timeline.wait == nil }

func (t *turnView) id() string { return "turn-" + strconv.FormatUint(t.number, 10) }

func (t *turnView) address() string {
	return address(t.key) + "/turns/" + strconv.FormatUint(t.number, 10)
}

// markQueued notes which turns stand behind another, and reports those that no longer do.
func markQueued(turns []*turnView) (begun []*turnView) {
	behind := false
	for _, t := range turns {
		if t.queued && !behind {
			begun, t.timeline.last = append(begun, t), time.Now()
		}
		t.queued, behind = behind && t.open(), behind || t.open()
	}
	return begun
}

func (t *turnView) add(events []*threadv1.Event) {
	for _, event := range events {
		t.timeline.add(event)
		t.count(cmp.Or(event.GetOutput().GetUsage(), event.GetCompacted().GetUsage()))
		if message := event.GetOutput().GetMessage(); len(message.GetCalls()) > 0 && message.GetText() != "" {
			t.said = append(t.said, message.GetText())
		}
		t.ended, t.midway, t.note = cmp.Or(t.ended, event.GetEnded()), false, ""
		t.draft.Reset()
	}
}

func (t *turnView) count(usage *modelv1.Usage) {
	t.tokens += usage.GetInputTokens() + usage.GetOutputTokens()
}

// hear takes in what is never stored, and reports whether more than the draft has changed.
func (t *turnView) hear(live *threadv1.Live) bool {
	switch kind := live.GetKind().(type) {
	case *threadv1.Live_Text:
		if t.note = ""; t.draft.Len() < maxDraft {
			t.draft.WriteString(kind.Text)
		}
		return t.timeline.writing()
	case *threadv1.Live_SoFar:
		t.draft.Reset()
		t.draft.WriteString(kind.SoFar)
		t.midway = false
	case *threadv1.Live_Retry:
		t.draft.Reset()
		t.midway, t.note = false, "Trying again: "+kind.Retry
	case *threadv1.Live_Progress:
		t.note = kind.Progress.GetMessage()
	case *threadv1.Live_Finished:
		t.midway, t.note = false, ""
		t.timeline.finished(kind.Finished)
		return true
	}
	return false
}

func (t *turnView) writing() string {
	if t.midway {
		return "… " + t.draft.String()
	}
	return t.draft.String()
}

// cut returns as much of text as is shown, and whether that is all.
func (t *turnView) cut(text string, most int) (string, bool) {
	if t.whole || len(text) <= most {
		return text, true
	}
	return strings.ToValidUTF8(text[:most], "") + "…", false
}
