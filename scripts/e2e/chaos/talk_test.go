package chaos

import (
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/turn"
)

// message is one turn as its sender sees it.
type message struct {
	*plan
	// Each is closed once that is so.
	refused, accepted, finished chan struct{}

	// The first refusal, which may be read once refused is closed.
	refusal error
	// These may be read once finished is closed.
	heard []*threadv1.Event
	ended *threadv1.Ended
	err   error
}

// send starts a turn and follows it. While Parley is unavailable, it offers the
// same message again.
func (w *world) send(thread string, p *plan) *message {
	m := &message{plan: p, refused: make(chan struct{}), accepted: make(chan struct{}), finished: make(chan struct{})}
	w.mu.Lock()
	w.sent = append(w.sent, m)
	w.mu.Unlock()
	follower := &turn.Follower{
		Runtime: w.client.runtime, Request: &runtimev1.AskRequest{Agent: p.agent, Thread: thread, Text: p.id},
		OnUpdate: func(update *runtimev1.AskResponse) { m.hear(update, w.traps) },
	}
	w.crew.Go(func() {
		defer close(m.finished)
		for m.ended, m.err = follower.Run(w.ctx); status.Code(m.err) == codes.Unavailable; m.ended, m.err = follower.Run(w.ctx) {
			if m.refusal == nil {
				m.refusal = m.err
				close(m.refused)
			}
			time.Sleep(lookEvery)
		}
		w.traps.reach(replyStored)
	})
	return m
}

func (m *message) hear(update *runtimev1.AskResponse, traps *traps) {
	if event := update.GetEvent(); event != nil {
		m.heard = append(m.heard, event)
		traps.stored(event)
	} else if !isClosed(m.accepted) {
		close(m.accepted)
		traps.reach(inputAccepted)
	}
}

// converse has three turns on a thread of their own. The second queues behind
// the first, and the last shows the strict model all that they left.
func (w *world) converse(first, second *plan) {
	a := w.send(first.id, first)
	select {
	case <-a.accepted:
	case <-a.finished:
	}
	<-w.send(first.id, second).finished
	<-w.send(first.id, w.plans.add(first.agent)).finished
}

func isClosed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
