package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/services/dashboard/ui"
)

const waitForAgent, waitForPerson = "Wait for another agent", "Wait for a person"

// step is one row of a timeline: a model call, a tool call or a wait.
type step struct {
	name string
	// tone is the outcome; Info is a step that is under way.
	tone ui.Tone
	// began is zero for a call that waits, and in a journal with no times.
	began, ended time.Time
	call         *modelv1.ToolCall
	// text is a call's result, or else what there is to say of the step.
	text string
}

// timeline folds a turn's events into steps.
type timeline struct {
	steps []*step
	// calls is the last output's, and wait what the turn is parked on.
	calls []*step
	wait  *step
	// last is when the last step ended.
	last time.Time
}

func timeOf(at *timestamppb.Timestamp) time.Time {
	if at == nil {
		return time.Time{}
	}
	return at.AsTime()
}

func (l *timeline) add(event *threadv1.Event) {
	s := step{tone: ui.Good, began: timeOf(cmp.Or(event.GetBegan(), event.GetAt())), ended: timeOf(event.GetAt())}
	if l.last = s.ended; event.GetParked() == nil {
		l.resume(s.began)
	}
	switch kind := event.GetKind().(type) {
	case *threadv1.Event_Output:
		l.output(s, kind.Output)
	case *threadv1.Event_Result:
		l.result(s, kind.Result)
	case *threadv1.Event_Parked:
		l.park(s.ended, kind.Parked.GetWaits())
	case *threadv1.Event_Compacted:
		s.name, s.text = "Summary", kind.Compacted.GetSummary()
		l.steps = append(l.steps, &s)
	}
}

func (l *timeline) output(s step, output *threadv1.Output) {
	usage := output.GetUsage()
	s.name = "Model"
	s.text = fmt.Sprintf("%s tokens in (%s cached), %s out", ui.Number(usage.GetInputTokens()), ui.Number(usage.GetCacheReadTokens()), ui.Number(usage.GetOutputTokens()))
	l.calls = nil
	for _, call := range output.GetMessage().GetCalls() {
		l.calls = append(l.calls, &step{name: call.GetName(), tone: ui.Info, began: s.ended, call: call})
	}
	l.steps = append(append(l.steps, &s), l.calls...)
}

func (l *timeline) result(s step, result *threadv1.CallResult) {
	if i := int(result.GetIndex()); i < len(l.calls) {
		call := l.calls[i]
		call.began, call.ended, call.text, call.tone = s.began, s.ended, result.GetMessage().GetText(), toneOf(result.GetMessage().GetIsError())
	}
}

func toneOf(failed bool) ui.Tone {
	if failed {
		return ui.Bad
	}
	return ui.Good
}

func (s *step) unfinished() bool { return s.tone == ui.Info }

func waitFor(waits []*registryv1.Wait) *step {
	s := &step{name: waitForAgent, tone: ui.Warn}
	var names []string
	for _, wait := range waits {
		if names = append(names, wait.GetName()); wait.GetState() != registryv1.State_STATE_PENDING {
			s.name = waitForPerson
		}
	}
	s.text = "For " + strings.Join(names, ", ")
	return s
}

// park puts a wait before the calls that it holds up. A turn that was woken in vain goes on with its last one.
func (l *timeline) park(at time.Time, waits []*registryv1.Wait) {
	wait := waitFor(waits)
	if l.wait != nil && l.wait.name == wait.name {
		return
	}
	l.resume(at)
	l.wait, wait.began = wait, at
	held := slices.DeleteFunc(slices.Clone(l.calls), func(s *step) bool { return !s.unfinished() })
	for _, call := range held {
		call.began = time.Time{}
	}
	l.steps = slices.Concat(slices.DeleteFunc(l.steps, (*step).unfinished), []*step{l.wait}, held)
}

func (l *timeline) resume(at time.Time) {
	if l.wait != nil {
		l.wait.ended, l.wait = at, nil
	}
}

// decided notes that no person is waited for any more, which the journal says only with the next result.
func (l *timeline) decided(now time.Time) {
	if l.wait == nil || l.wait.name != waitForPerson {
		return
	}
	l.resume(now)
	for _, s := range l.calls {
		if s.unfinished() {
			s.began = now
		}
	}
}

// finished shows a result that is stored only with the model's next output.
func (l *timeline) finished(result *threadv1.Finished) {
	for _, s := range l.calls {
		if s.call.GetId() == result.GetCallId() && s.unfinished() {
			l.last = time.Now()
			s.began, s.ended, s.text, s.tone = cmp.Or(s.began, l.last), l.last, result.GetPreview(), toneOf(result.GetIsError())
			l.resume(l.last)
		}
	}
}

// writing notes that the model writes, so every call has ended, heard or not.
// It reports whether that is news.
func (l *timeline) writing() (changed bool) {
	for _, s := range l.calls {
		if s.unfinished() {
			l.last, changed = time.Now(), true
			s.began, s.tone = time.Time{}, ui.Neutral
			l.resume(l.last)
		}
	}
	return changed
}
