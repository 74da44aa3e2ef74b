package chaos

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
)

// findings is the broken promises.
type findings []string

func (f *findings) unless(ok bool, format string, args ...any) bool {
	if !ok {
		*f = append(*f, fmt.Sprintf(format, args...))
	}
	return ok
}

func (e *evidence) problems() findings {
	var f findings
	unplanned := maps.Clone(e.tallies)
	for _, id := range slices.Sorted(maps.Keys(e.plans)) {
		e.checkTurn(&f, e.plans[id])
		for _, o := range e.plans[id].ops() {
			if delete(unplanned, o.id); o.peer == nil {
				e.checkCall(&f, o)
			}
		}
	}
	for _, m := range e.sent {
		e.checkSender(&f, m)
	}
	f.unless(len(unplanned) == 0, "calls that no model made: %+v", unplanned)
	f.unless(len(e.late) == 0, "turns were advanced after their end: %v", e.late)
	f.unless(len(e.rejected) == 0, "the model rejected transcripts: %q", e.rejected)
	f.unless(len(e.waiting) == 0, "calls still wait for a person: %v", e.waiting)
	f.unless(e.verify.Code == 0, "the audit trail does not verify: %s%s", e.verify.Stdout, e.verify.Stderr)
	return f
}

func (e *evidence) checkCall(f *findings, o op) {
	t := e.tallies[o.id]
	f.unless(t.committed > 0, "%s %s was never made", o.tool, o.id)
	f.unless(e.audited[o.id] >= t.entered, "%s %s was sent %d times and audited %d times", o.tool, o.id, t.entered, e.audited[o.id])
	f.unless(!t.unapproved, "%s %s was sent before its approval", o.tool, o.id)
	if o.tool != read {
		f.unless(t.committed <= 1, "%s %s was repeated: %+v", o.tool, o.id, t)
		f.unless(t.entered <= 1+t.retries, "%s %s was sent again unasked: %+v", o.tool, o.id, t)
	}
}

func (e *evidence) checkTurn(f *findings, p *plan) {
	if !f.unless(len(e.turns[p.id]) == 1, "turn %s is stored %d times", p.id, len(e.turns[p.id])) {
		return
	}
	turn := e.turns[p.id][0]
	var outputs, results int
	var ends []string
	for _, event := range turn.events {
		switch {
		case event.GetOutput() != nil:
			outputs++
		case event.GetResult() != nil:
			results++
		case event.GetEnded() != nil:
			ends = append(ends, event.GetEnded().GetText())
		}
	}
	if f.unless(slices.Equal(ends, []string{p.reply()}), "turn %s ended with %q, want %q", p.id, ends, p.reply()) {
		f.unless(outputs == len(p.steps)+1 && results == len(p.ops()),
			"turn %s has %d outputs and %d results, want %d and %d", p.id, outputs, results, len(p.steps)+1, len(p.ops()))
		f.unless(slices.Equal(e.earlier[p.id], turn.earlier), "turn %s was shown the history %q, want %q", p.id, e.earlier[p.id], turn.earlier)
	}
}

// checkSender requires that the sender heard each stored event once, and no other.
func (e *evidence) checkSender(f *findings, m *message) {
	if !f.unless(isClosed(m.finished), "the sender of %s still waits", m.id) ||
		!f.unless(m.err == nil, "the sender of %s got an error: %v", m.id, m.err) || len(e.turns[m.id]) != 1 {
		return
	}
	stored, end := e.turns[m.id][0].events, &threadv1.Event{}
	if len(stored) > 0 { // a sender is told how the turn ended, and not when
		end = proto.CloneOf(stored[len(stored)-1])
	}
	end.Kind = &threadv1.Event_Ended{Ended: m.ended}
	heard := append(slices.Clip(m.heard), end)
	f.unless(slices.EqualFunc(heard, stored, func(a, b *threadv1.Event) bool { return proto.Equal(a, b) }),
		"the sender of %s heard other events than are stored:\n%v\n%v", m.id, heard, stored)
}
