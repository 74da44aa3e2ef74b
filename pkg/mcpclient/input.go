package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxRounds = 32

	declined  = `{"action":"decline"}`
	dismissed = `{"action":"cancel"}`
)

// state is the content of Question.State. One of its fields is set.
type state struct {
	Parked string `json:"parked,omitempty"`
	Round  *round `json:"round,omitempty"`
}

// round is an input_required result, and the responses gathered for it.
type round struct {
	Requests  map[string]inputRequest `json:"inputRequests,omitempty"`
	Responses object                  `json:"inputResponses,omitempty"`
	State     jsontext.Value          `json:"requestState,omitzero"`
}

type inputRequest struct {
	Method string         `json:"method"`
	Params jsontext.Value `json:"params,omitzero"`
}

func parseRound(result jsontext.Value) (*round, error) {
	rd := new(round)
	if err := decode(result, rd); err != nil {
		return nil, fmt.Errorf("the server's request for input is malformed: %w", err)
	}
	if rd.Responses = nil; rd.State.Kind() == 'n' {
		rd.State = nil
	}
	if rd.Requests == nil && rd.State == nil {
		return nil, errors.New("the server asks for input without saying which")
	}
	return rd, nil
}

// roundPause spaces the retries for a server that only says "ask again".
func roundPause(n int) time.Duration { return time.Duration(n) * 50 * time.Millisecond }

// first is the key of the request that is answered next.
func (rd *round) first() string { return slices.Min(slices.Collect(maps.Keys(rd.Requests))) }

func (rd *round) respond(key string, response jsontext.Value) {
	if rd.Responses == nil {
		rd.Responses = object{}
	}
	rd.Responses[key] = response
	delete(rd.Requests, key)
}

// advance answers a round's requests up to the next that needs a person. If
// none is left, r is ready to be sent again.
func (s *Session) advance(rd *round, r *request) (*Question, error) {
	for len(rd.Requests) > 0 {
		key := rd.first()
		switch in := rd.Requests[key]; {
		case in.Method == methodRoots:
			rd.respond(key, s.roots())
		case in.Method != methodElicit:
			return nil, fmt.Errorf("the server needs %q, which Parley does not offer", in.Method)
		case r.person == "":
			rd.respond(key, jsontext.Value(declined))
		default:
			return &Question{Request: in.Params, State: encode(state{Round: rd})}, nil
		}
	}
	r.extra = encode(rd)
	return nil, nil
}

func (s *Session) resume(ctx context.Context, r *request, a *Answer, progress func(Progress)) (Outcome, error) {
	var st state
	if decode(a.State, &st) != nil || st.Parked == "" && (st.Round == nil || len(st.Round.Requests) == 0) {
		return Outcome{}, errors.New("the answer's state is not that of a question")
	}
	if !isObject(a.Response) {
		return Outcome{}, errors.New("the answer is not a JSON object")
	}
	if st.Parked != "" {
		return s.unpark(ctx, st.Parked, a.Response, progress)
	}
	key := st.Round.first()
	st.Round.respond(key, withDefaults(st.Round.Requests[key].Params, a.Response))
	if q, err := s.advance(st.Round, r); q != nil || err != nil {
		return Outcome{Question: q}, err
	}
	return s.converse(ctx, r, progress)
}

// withDefaults fills the fields that an accepted form leaves out with the
// defaults of its schema, as 2025-11-25 asks of clients.
func withDefaults(question, response jsontext.Value) jsontext.Value {
	answer := asObject(response)
	if text(answer["action"]) != "accept" {
		return response
	}
	content := object{}
	for name, field := range asObject(asObject(asObject(question)["requestedSchema"])["properties"]) {
		if value := asObject(field)["default"]; value != nil && value.Kind() != 'n' {
			content[name] = value
		}
	}
	if len(content) == 0 {
		return response
	}
	maps.Copy(content, asObject(answer["content"]))
	answer["content"] = encode(content)
	return encode(answer)
}
