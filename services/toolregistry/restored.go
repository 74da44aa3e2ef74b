package toolregistry

import (
	"context"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

// A turn that was unfinished in a backup went on while and after it was taken.
// So any write that it comes to may have been made, and none is made unasked.

// isRestored reports whether a write was about to be made, or was being made, in a backup.
func (g *gate) isRestored(row recordRow) bool {
	state := row.Value.GetState()
	return row.Revision <= g.restored && (state == approved || state == started) && row.Value.GetEffect() != toolv1.Effect_EFFECT_READ
}

// doubt leaves a call for a person to settle.
func (g *gate) doubt(ctx context.Context, from recordRow, call *registryv1.Record) (recordRow, error) {
	next := g.records.awaiting(call, unknown)
	next.Attempts = max(next.GetAttempts(), 1)
	next.Reason = "Parley was restored from a backup, and may have made this call after it was taken"
	return g.records.put(ctx, from, next)
}
