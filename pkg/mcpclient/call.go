package mcpclient

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/pause"
)

// Call is a call of a tool, or the continuation of one.
type Call struct {
	Tool string
	// Arguments is a JSON object; empty means {}.
	Arguments jsontext.Value
	// Person identifies whoever can answer the server's questions. When it is
	// empty the call is unattended, and they are declined.
	Person string
	// Progress, if set, is called on the caller's goroutine.
	Progress func(Progress)
	// Answer goes on with a call that ended in a Question. The other fields
	// must be as they were.
	Answer *Answer
}

// Progress is a server's report on a call in flight.
type Progress struct {
	Progress float64 `json:"progress"`
	Total    float64 `json:"total"`
	Message  string  `json:"message"`
	// Log, for a Relay that asked, stands in place of the rest: it is the
	// params of a notifications/message.
	Log string `json:"-"`
}

// Outcome holds either a result or a question.
type Outcome struct {
	// Result is the CallToolResult as the server wrote it.
	Result   jsontext.Value
	IsError  bool
	Question *Question
}

// Question is a server's request for input. It must be answered or abandoned.
type Question struct {
	// Request is the params of an elicitation/create.
	Request jsontext.Value
	// State says where the call stands. Before 2026-07-28 the call is still in
	// flight, so only the same Session can go on with it.
	State []byte
}

// Answer is a person's reply to a Question.
type Answer struct {
	// Response is an ElicitResult.
	Response jsontext.Value
	State    []byte
}

// Call calls a tool. When ctx ends first, the server is told to stop. The
// package comment describes the errors; a tool's own failure is a result.
// A continuation never fails with ErrNotSent, because the tool has begun.
func (s *Session) Call(ctx context.Context, c Call) (Outcome, error) {
	r := request{method: methodCall, name: c.Tool, arguments: c.Arguments, person: c.Person, wantsProgress: c.Progress != nil}
	if len(r.arguments) == 0 {
		r.arguments = jsontext.Value("{}")
	}
	if !isObject(r.arguments) {
		return Outcome{}, NotSent(errors.New("the arguments are not a JSON object"))
	}
	s.learnMirrors(ctx)
	if c.Answer != nil {
		out, err := s.resume(ctx, &r, c.Answer, c.Progress)
		return out, mayHaveRun(err)
	}
	return s.converse(ctx, &r, c.Progress)
}

// ReadResource returns a ReadResourceResult as the server wrote it.
func (s *Session) ReadResource(ctx context.Context, uri string) (jsontext.Value, error) {
	out, err := s.converse(ctx, &request{method: methodRead, name: uri}, nil)
	return out.Result, err
}

// GetPrompt returns a GetPromptResult as the server wrote it. The arguments
// are a JSON object of strings, or empty.
func (s *Session) GetPrompt(ctx context.Context, name string, arguments jsontext.Value) (jsontext.Value, error) {
	if len(arguments) > 0 && !isObject(arguments) {
		return nil, NotSent(errors.New("the arguments are not a JSON object"))
	}
	out, err := s.converse(ctx, &request{method: methodPrompt, name: name, arguments: arguments}, nil)
	return out.Result, err
}

func isObject(v jsontext.Value) bool {
	return v.Kind() == '{' && v.IsValid(jsontext.AllowDuplicateNames(true))
}

// converse sends a request, and sends it again with input for as long as the
// server asks for input that needs no person.
func (s *Session) converse(ctx context.Context, r *request, progress func(Progress)) (Outcome, error) {
	for n := range maxRounds {
		x, next, err := s.send(ctx, r, progress)
		if err != nil && n > 0 {
			err = mayHaveRun(err)
		}
		if err != nil || next != nil || !x.reply.needsInput {
			return s.outcome(x, next, err)
		}
		rd, err := parseRound(x.reply.result)
		if err != nil {
			return Outcome{}, err
		}
		if len(rd.Requests) == 0 && pause.For(ctx, roundPause(n)) != nil {
			return Outcome{}, context.Cause(ctx)
		}
		if q, err := s.advance(rd, r); q != nil || err != nil {
			return Outcome{Question: q}, err
		}
	}
	return Outcome{}, fmt.Errorf("the server still asks for more input after %d rounds", maxRounds)
}

// outcome turns what await returned into what Call returns.
func (s *Session) outcome(x *exchange, next *ask, err error) (Outcome, error) {
	switch {
	case err != nil:
		return Outcome{}, err
	case next != nil:
		return Outcome{Question: s.park(x, next)}, nil
	case x.reply.result.Kind() != '{':
		return Outcome{}, errMalformed
	}
	return Outcome{Result: x.reply.result, IsError: x.reply.isError}, nil
}
