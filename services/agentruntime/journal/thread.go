package journal

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
)

// Thread is the state of one thread. It is for one goroutine at a time.
type Thread struct {
	Key Key
	// Turns holds the unfinished turns, in order. Only the first can have started.
	Turns   []*Turn
	History History

	read     uint64 // the last message applied from the store
	written  uint64 // the last entry; a worker's own is applied before it is read
	lease    uint64 // of the last entry
	seen     uint64 // of the last entry
	base     uint64
	wakes    []uint64
	requests map[string]struct{}
	unsaved  *threadv1.Entry
}

// NewThread is a thread with no messages.
func NewThread(key Key) *Thread { return &Thread{Key: key, requests: map[string]struct{}{}} }

// Read is the sequence of the last message that was read.
func (t *Thread) Read() uint64 { return t.read }

// Size estimates the memory that t holds.
func (t *Thread) Size() int { return 1024 + t.History.size + 64*len(t.requests) }

// Apply takes in the next stored message.
func (t *Thread) Apply(m Message) {
	if expired := m.Input.GetExpired(); expired != nil && t.read <= expired.GetThrough() {
		*t = *NewThread(t.Key)
	}
	t.read = m.Seq
	switch {
	case m.Input != nil:
		t.applyInput(m.Seq, m.Input)
	case m.Seq > t.written:
		t.written, t.lease, t.seen = m.Seq, m.Entry.GetLease(), m.Entry.GetSeen()
		// A turn from before the base of a thread that was read in part is unknown.
		if i := slices.IndexFunc(t.Turns, func(turn *Turn) bool { return turn.Seq == m.Entry.GetTurn() }); i >= 0 {
			turn := t.Turns[i]
			turn.Active = m.Entry.GetActive().AsDuration()
			for _, event := range m.Entry.GetEvents() {
				t.applyEvent(turn, event)
			}
		}
	}
}

func (t *Thread) applyInput(seq uint64, input *threadv1.Input) {
	switch kind := input.GetKind().(type) {
	case *threadv1.Input_Request:
		if _, repeated := t.requests[kind.Request.GetId()]; !repeated {
			t.requests[kind.Request.GetId()] = struct{}{}
			t.Turns = append(t.Turns, &Turn{Seq: seq, Request: kind.Request})
		}
	case *threadv1.Input_Cancel:
		for _, turn := range t.Turns {
			if turn.cancel == 0 && Cancels(kind.Cancel, turn.Request) {
				turn.cancel = seq
			}
		}
	case *threadv1.Input_Wake:
		if len(t.Turns) > 0 {
			t.wakes = append(t.wakes, seq)
		}
	}
}

// Cancels reports whether a cancel applies to a request that came before it.
func Cancels(cancel *threadv1.Cancel, req *threadv1.Request) bool {
	return cancel.GetRequestId() == "" || cancel.GetRequestId() == req.GetId()
}

// Record applies an event of turn, to be stored by the next commit. Commit
// before recording for another turn.
func (t *Thread) Record(turn *Turn, active time.Duration, event *threadv1.Event) {
	if t.unsaved == nil {
		t.unsaved = &threadv1.Entry{Turn: turn.Seq}
	}
	turn.Active, t.unsaved.Active = active, durationpb.New(active)
	t.unsaved.Events = append(t.unsaved.Events, event)
	t.applyEvent(turn, event)
}

func (t *Thread) applyEvent(turn *Turn, event *threadv1.Event) {
	turn.parked = nil
	switch kind := event.GetKind().(type) {
	case *threadv1.Event_Started:
		turn.Setup = kind.Started.GetSetup()
		t.History.begin(turn)
	case *threadv1.Event_Output:
		turn.output(kind.Output.GetMessage())
		t.History.output(kind.Output)
	case *threadv1.Event_Result:
		t.History.add(turn.result(kind.Result)...)
	case *threadv1.Event_Parked:
		turn.parked = kind.Parked
		t.wakes = slices.DeleteFunc(t.wakes, func(seq uint64) bool { return seq <= kind.Parked.GetAsked() })
	case *threadv1.Event_Compacted:
		t.compact(turn, kind.Compacted)
	case *threadv1.Event_Ended:
		turn.Ended = kind.Ended
		t.History.end(turn)
		if !turn.Request.GetCompletesCall() {
			t.remove(turn)
		}
	case *threadv1.Event_Delivered:
		t.remove(turn)
	}
}

// compact forgets all that a reader who starts from the new base would not know.
func (t *Thread) compact(turn *Turn, compacted *threadv1.Compacted) {
	t.base, t.requests = turn.Seq, map[string]struct{}{}
	t.Turns = slices.DeleteFunc(t.Turns, func(other *Turn) bool {
		return len(compacted.GetTurns()) > 0 && other.Seq <= t.seen && !slices.Contains(compacted.GetTurns(), other.Seq)
	})
	for _, open := range t.Turns {
		t.requests[open.Request.GetId()] = struct{}{}
	}
	t.History.compact(turn, compacted)
}

func (t *Thread) unfinished() (turns []uint64) {
	for _, turn := range t.Turns {
		turns = append(turns, turn.Seq)
	}
	return turns
}

func (t *Thread) remove(turn *Turn) {
	if t.Turns = slices.DeleteFunc(t.Turns, func(other *Turn) bool { return other == turn }); len(t.Turns) == 0 {
		t.wakes = nil
	}
}

// Next is the turn to work on, or nil if the thread is idle or parked.
func (t *Thread) Next() *Turn {
	turn, _ := t.next()
	return turn
}

// next also returns the earliest input that is a reason to work.
func (t *Thread) next() (next *Turn, reason uint64) {
	consider := func(turn *Turn, seq uint64) {
		if seq != 0 && (next == nil || seq < reason) {
			next, reason = turn, seq
		}
	}
	for i, turn := range t.Turns {
		consider(turn, turn.cancel)
		switch {
		case i > 0:
		case turn.parked == nil:
			consider(turn, turn.Seq)
		case len(t.wakes) > 0:
			consider(turn, t.wakes[0])
		}
	}
	return next, reason
}

// Duty is what the holder of an input's delivery must do.
type Duty int

const (
	// Done means acknowledge: the input needs nothing, or a worker knows of it.
	Done Duty = iota
	// Run means work on the thread until it is idle or parked.
	Run
	// Later means that another input holds the thread, and may not know of this one.
	Later
)

// Duty gives the thread to exactly one of its inputs at a time: the one that the
// last entry names, or else the earliest reason to work.
func (t *Thread) Duty(input uint64) Duty {
	holder := t.lease
	if holder == 0 {
		_, holder = t.next()
	}
	switch {
	case input > t.read: // the read came from a replica that lags
		return Later
	case input == holder:
		return Run
	case holder == 0 || input <= t.seen:
		return Done
	default:
		return Later
	}
}
