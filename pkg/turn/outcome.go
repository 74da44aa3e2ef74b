package turn

import (
	"slices"
	"strings"

	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
)

// OutcomeName is how callers, transcripts and the audit trail spell an outcome:
// done, failed or cancelled.
func OutcomeName(outcome threadv1.Outcome) string {
	return strings.ToLower(strings.TrimPrefix(outcome.String(), "OUTCOME_"))
}

// EndOf is how the turn with these events ended, or nil if it has not.
func EndOf(events []*threadv1.Event) *threadv1.Ended {
	for _, event := range slices.Backward(events) {
		if ended := event.GetEnded(); ended != nil {
			return ended
		}
	}
	return nil
}
