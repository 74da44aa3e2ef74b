package agentruntime

import (
	"slices"
	"time"

	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// The reply of a turn that waited for nobody is due for this long after its end.
// Later, the same words are more likely a new question.
const freshReply = 15 * time.Minute

// dueReply is a fold over a thread. It tells whether a message that is sent again
// asks for the uncollected reply to the request with an id, or for a new turn.
type dueReply struct {
	id string

	req  *threadv1.Request
	turn uint64
	// waited means that the turn was parked, or stood behind one that was.
	waited bool
	ended  time.Time
	// later holds the other messages that followed, and replied the ones that have run.
	later   map[uint64]*threadv1.Request
	replied []*threadv1.Request
}

func (d *dueReply) apply(m journal.Message) {
	switch req := m.Input.GetRequest(); {
	case m.Entry != nil:
		d.applyEntry(m)
	case d.req == nil && req.GetId() == d.id:
		d.req, d.turn, d.later = req, m.Seq, map[uint64]*threadv1.Request{}
	case d.req != nil && req != nil && req.GetText() != d.req.GetText():
		d.later[m.Seq] = req
	}
}

func (d *dueReply) applyEntry(m journal.Message) {
	turn, ends := m.Entry.GetTurn(), endOf(m.Entry) != nil
	switch {
	case d.req == nil:
		d.waited = parks(m.Entry)
	case d.ended.IsZero():
		if d.waited = d.waited || parks(m.Entry); ends && turn == d.turn {
			d.ended = m.Time
		}
	case ends && d.later[turn] != nil:
		d.replied = append(d.replied, d.later[turn])
	}
}

// isDue is false once the caller has had a later reply: in a conversation that
// has moved on, a second "yes" does not mean the first.
func (d *dueReply) isDue(now time.Time, uncollected func(*threadv1.Request) bool) bool {
	movedOn := slices.ContainsFunc(d.replied, func(req *threadv1.Request) bool { return !uncollected(req) })
	return d.req != nil && !movedOn && (d.ended.IsZero() || d.waited || now.Sub(d.ended) < freshReply)
}

func parks(entry *threadv1.Entry) bool {
	return slices.ContainsFunc(entry.GetEvents(), func(e *threadv1.Event) bool { return e.GetParked() != nil })
}
