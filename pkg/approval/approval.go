// Package approval says what a waiting call means to the person who decides it:
// what it would do, what it asks, and what a rule for it would allow. The
// terminal and the dashboard both show what it says.
package approval

import (
	"fmt"
	"slices"
	"strings"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/pkg/turn"
)

// NeedsPerson reports whether a call in this state is in the inbox.
func NeedsPerson(state registryv1.State) bool {
	return state == registryv1.State_STATE_WAITING || state == registryv1.State_STATE_ASKING || state == registryv1.State_STATE_UNKNOWN
}

// OutcomeOf is how verdicts and the audit trail spell a decision.
func OutcomeOf(decision registryv1.Decision) string {
	return strings.ToLower(strings.TrimPrefix(decision.String(), "DECISION_"))
}

// WaitID tells apart the waits of one call, which may ask several questions.
func WaitID(call *registryv1.Record) string {
	return fmt.Sprintf("%s-%d", call.GetId(), call.GetAttempts())
}

// HoldsUp reports whether call is that of the thread with a key, or of a peer
// that works for it. A peer's thread is named after the thread that asked.
func HoldsUp(call *registryv1.Record, threadKey string) bool {
	who, origin := call.GetCaller(), call.GetOrigin()
	way := append(slices.Clip(who.GetVia()), origin.GetAgent())
	for start := range way {
		key := threadKey
		for i := start + 1; i < len(way); i++ {
			key = turn.ThreadKey(way[i], who.GetPrincipal(), turn.PeerThread(way[i-1], key))
		}
		if key == origin.GetThreadKey() {
			return true
		}
	}
	return false
}
