package mcpclient

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// maxParked bounds the calls that wait for an answer.
const maxParked = 256

var errQuestionGone = errors.New("the call that asked is gone: the server was restarted, or the question was left too long or answered already")

// parking holds the calls that stay in flight while a person is asked.
type parking struct {
	mu    sync.Mutex
	calls map[string]*parked
}

type parked struct {
	x      *exchange
	ask    *ask
	expiry *time.Timer
}

// Parked counts the calls that are in flight and wait for an answer. Ending
// the session would lose them.
func (s *Session) Parked() int {
	s.parking.mu.Lock()
	defer s.parking.mu.Unlock()
	return len(s.parking.calls)
}

// Abandon ends the call that returned a Question with this state.
func (s *Session) Abandon(questionState []byte) {
	var st state
	if decode(questionState, &st) == nil {
		s.abandon(st.Parked)
	}
}

func (s *Session) abandon(key string) {
	if p := s.parking.take(key); p != nil {
		s.transport.tell(p.x.terms, response(p.ask.id, jsontext.Value(dismissed)))
		_ = s.cancel(p.x, errQuestionGone) // nobody waits for it
	}
}

func (s *Session) park(x *exchange, a *ask) *Question {
	key := rand.Text()
	s.parking.mu.Lock()
	defer s.parking.mu.Unlock()
	if s.parking.calls == nil {
		s.parking.calls = map[string]*parked{}
	}
	s.parking.calls[key] = &parked{x, a, time.AfterFunc(s.opts.AnswerTimeout, func() { s.abandon(key) })}
	return &Question{Request: a.params, State: encode(state{Parked: key})}
}

// unpark gives the server its answer and waits for the call again. If the
// server stopped waiting and ended the call, that outcome is returned.
func (s *Session) unpark(ctx context.Context, key string, answer jsontext.Value, progress func(Progress)) (Outcome, error) {
	p := s.parking.take(key)
	if p == nil {
		return Outcome{}, errQuestionGone
	}
	if s.flights.find(p.x.id) != nil {
		err := s.transport.notify(ctx, p.x.terms, response(p.ask.id, withDefaults(p.ask.params, answer)))
		if err != nil && s.cancel(p.x, err) != nil {
			return Outcome{}, err
		}
	}
	p.x.signal() // a second question may be waiting
	next, err := s.await(ctx, p.x, progress)
	return s.outcome(p.x, next, err)
}

func (p *parking) take(key string) *parked {
	p.mu.Lock()
	defer p.mu.Unlock()
	call := p.calls[key]
	if call != nil {
		call.expiry.Stop()
		delete(p.calls, key)
	}
	return call
}

func (p *parking) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, call := range p.calls {
		call.expiry.Stop()
	}
	clear(p.calls)
}
