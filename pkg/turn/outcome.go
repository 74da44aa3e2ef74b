package turn

import (
	"strings"

	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
)

// OutcomeName is how callers, transcripts and the audit trail spell an outcome:
// done, failed or cancelled.
func OutcomeName(outcome threadv1.Outcome) string {
	return strings.ToLower(strings.TrimPrefix(outcome.String(), "OUTCOME_"))
}
