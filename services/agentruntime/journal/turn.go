package journal

import (
	"maps"
	"slices"
	"time"

	"github.com/parley-agents/parley/pkg/digest"
	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
)

// Turn is the state of one unfinished turn.
type Turn struct {
	// Seq is the sequence of its request, and its number.
	Seq     uint64
	Request *threadv1.Request
	// Setup is empty until it has started.
	Setup  string
	Active time.Duration
	// Steps counts the model's outputs, and Calls is the last one's calls.
	Steps int
	Calls []*modelv1.ToolCall
	// Repeats is how often one call has failed since any call last succeeded.
	Repeats int
	// Ended is set while the reply is still owed to the agent that asked.
	Ended *threadv1.Ended

	results  []*modelv1.Message
	failures map[string]int
	cancel   uint64
	parked   *threadv1.Parked
}

// Cancelled reports whether a cancel for the turn has been read.
func (t *Turn) Cancelled() bool { return t.cancel != 0 }

// Open lists the indexes of the calls that have no result.
func (t *Turn) Open() (open []int) {
	for i, result := range t.results {
		if result == nil {
			open = append(open, i)
		}
	}
	return open
}

func (t *Turn) output(message *modelv1.Message) {
	t.Steps++
	t.Calls, t.results = message.GetCalls(), make([]*modelv1.Message, len(message.GetCalls()))
}

// result returns the step's results, in the order of its calls, once all are in.
func (t *Turn) result(result *threadv1.CallResult) []*modelv1.Message {
	if t.results[result.GetIndex()] = result.GetMessage(); slices.Contains(t.results, nil) {
		return nil
	}
	if slices.ContainsFunc(t.results, func(m *modelv1.Message) bool { return !m.GetIsError() }) {
		t.failures, t.Repeats = nil, 0
		return t.results
	}
	counts := map[string]int{}
	for _, call := range t.Calls {
		key := digest.Of(call.GetName(), string(call.GetArguments()))
		counts[key] = t.failures[key] + 1
		t.Repeats = max(t.Repeats, counts[key])
	}
	if t.failures == nil {
		t.failures = map[string]int{}
	}
	maps.Copy(t.failures, counts)
	return t.results
}
