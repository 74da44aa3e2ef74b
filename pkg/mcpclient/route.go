package mcpclient

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/pause"
)

const (
	// A server owes no reply to a cancelled call and may go on with it. For
	// this long, a question could be that call's.
	strayTime = 10 * time.Minute
	maxStrays = 1024

	// A question that could belong to several calls of one person waits this
	// long for the others to end.
	narrowTime   = 5 * time.Second
	narrowTick   = 20 * time.Millisecond
	maxNarrowing = 16
)

// ask is an elicitation/create that came in mid-call.
type ask struct{ id, params jsontext.Value }

// stray is a call that was given up and has had no reply.
type stray struct {
	person string
	until  time.Time
}

// route hands a question to the call that asked it, which is x if it came on a
// call's own stream. On a shared channel nothing says which call asks, so it
// is shown to nobody unless it can only be for one person.
func (s *Session) route(t *terms, x *exchange, a ask) {
	suspects := []*exchange{x}
	if x == nil {
		suspects = s.flights.suspects()
	}
	switch {
	case len(suspects) > 0 && suspects[0].person == "":
		s.transport.tell(t, response(a.id, jsontext.Value(declined)))
	case len(suspects) <= 1:
		s.hand(t, suspects, a)
	case s.narrowing.Load() >= maxNarrowing:
		s.hand(t, nil, a)
	default:
		s.narrowing.Add(1)
		s.spawn(func() {
			defer s.narrowing.Add(-1)
			s.hand(t, s.narrow(suspects), a)
		})
	}
}

// narrow waits for all but one of the calls to end: the one that asks cannot.
func (s *Session) narrow(suspects []*exchange) []*exchange {
	for end := time.Now().Add(narrowTime); len(suspects) > 1 && time.Now().Before(end) && pause.For(s.ctx, narrowTick) == nil; {
		suspects = slices.DeleteFunc(suspects, func(x *exchange) bool { return s.flights.find(x.id) == nil })
	}
	return suspects
}

func (s *Session) hand(t *terms, suspects []*exchange, a ask) {
	if len(suspects) != 1 {
		s.repaired("it asked a question that could not be traced to one call; the question was dismissed")
	} else if s.Parked() < maxParked && s.flights.pose(suspects[0], a) {
		return
	}
	s.transport.tell(t, response(a.id, jsontext.Value(dismissed)))
}

// suspects lists the calls that could be asking, or none if they and the
// strays are not all one person's.
func (f *flights) suspects() (calls []*exchange) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, x := range f.open {
		if x.mayAsk() {
			calls = append(calls, x)
		}
	}
	if len(calls) == 0 || slices.ContainsFunc(calls, func(x *exchange) bool { return x.person != calls[0].person }) {
		return nil
	}
	if calls[0].person != "" && f.hasStrayOfAnother(calls[0].person) {
		return nil
	}
	return calls
}

func (f *flights) hasStrayOfAnother(person string) bool {
	now := time.Now()
	for _, s := range f.strays {
		if s.person != person && now.Before(s.until) {
			return true
		}
	}
	return now.Before(f.crowdedUntil)
}

func (f *flights) addStray(x *exchange) {
	now := time.Now()
	if len(f.strays) == maxStrays {
		f.crowdedUntil = now.Add(strayTime)
		clear(f.strays)
	}
	f.strays[x.id] = stray{x.person, now.Add(strayTime)}
}
