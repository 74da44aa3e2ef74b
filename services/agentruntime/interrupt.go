package agentruntime

import (
	"context"
	"errors"
	"sync"

	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

var errInterrupted = errors.New("a cancel has arrived")

// interrupter breaks off the step in hand when its turn is cancelled.
type interrupter struct {
	// woken is signalled when a call that waits may be able to go on.
	woken chan struct{}

	mu   sync.Mutex
	last *threadv1.Interrupt
	turn *journal.Turn
	stop context.CancelCauseFunc
}

func (i *interrupter) hear(event *threadv1.Interrupt) {
	if event.GetCancel() == nil {
		select {
		case i.woken <- struct{}{}:
		default:
		}
		return
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.last = event
	i.fire()
}

// arm makes stop the way to break off a step of turn.
func (i *interrupter) arm(turn *journal.Turn, stop context.CancelCauseFunc) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.turn, i.stop = turn, stop
	i.fire()
}

func (i *interrupter) fire() {
	if i.turn != nil && i.turn.Seq < i.last.GetSequence() && journal.Cancels(i.last.GetCancel(), i.turn.Request) {
		i.stop(errInterrupted)
	}
}
