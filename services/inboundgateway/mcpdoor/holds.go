package mcpdoor

import (
	"context"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
)

// givenUpSubject tells the other gateways the key of a call that was cancelled.
const givenUpSubject = "parley.door.givenup"

// holds knows this replica's held calls that a caller can come back to.
//
// Before 2026-07-28 a client that gives up sends notifications/cancelled, and may
// leave its connection open. Held on, the call would hand its result to nobody,
// and the caller's next try would run it again. So it is told to come back, which
// also costs nothing to another client that has the same token and request id.
type holds struct {
	bus *bus.Conn

	mu   sync.Mutex
	open map[string][]*heldCall
}

type heldCall struct{ end context.CancelCauseFunc }

func holdKey(principal string, id jsontext.Value) string { return digest.Of(principal, string(id)) }

func (h *holds) add(key string, end context.CancelCauseFunc) (remove func()) {
	call := &heldCall{end}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.open[key] = append(h.open[key], call)
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.open[key] = slices.DeleteFunc(h.open[key], func(other *heldCall) bool { return other == call }); len(h.open[key]) == 0 {
			delete(h.open, key)
		}
	}
}

// giveUp ends the calls with a key, on every replica.
func (h *holds) giveUp(key string) {
	h.end(key)
	h.bus.Announce(givenUpSubject, wrapperspb.String(key))
}

func (h *holds) end(key string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, call := range h.open[key] {
		call.end(errComeBack)
	}
}

// Listen takes in the cancellations that reach other replicas, until ctx ends.
func (d *Door) Listen(ctx context.Context) error {
	return bus.Listen(ctx, d.holds.bus, givenUpSubject, func(key *wrapperspb.StringValue) { d.holds.end(key.GetValue()) })
}
