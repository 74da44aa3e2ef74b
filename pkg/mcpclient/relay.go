package mcpclient

import (
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// parkedKey names, among inputRequests, the question of a call that stays in flight.
const parkedKey = "question"

// Relay is a request made for another MCP client, which answers the server's
// requests for input itself. Its raw parts must be valid JSON.
type Relay struct {
	// Method is tools/call, resources/read or prompts/get.
	Method string
	// Name is the tool's or the prompt's, or the resource's URI.
	Name      string
	Arguments jsontext.Value
	// Client identifies the other client.
	Client string
	// Capabilities are the client's. If there are none, questions are declined.
	Capabilities jsontext.Value
	// Responses are its inputResponses, and State that of the Question they answer.
	Responses jsontext.Value
	State     []byte
	// Report gets progress if WantsProgress, and log messages if there is a LogLevel.
	Report        func(Progress)
	WantsProgress bool
	LogLevel      string
}

// inputs are the capabilities that are passed on to a server.
type inputs struct {
	Elicitation jsontext.Value `json:"elicitation,omitzero"`
	Sampling    jsontext.Value `json:"sampling,omitzero"`
	Roots       jsontext.Value `json:"roots,omitzero"`
}

// Relay is Call for another client. The Request of a Question is inputRequests,
// whichever revision the server speaks.
func (s *Session) Relay(ctx context.Context, c Relay) (Outcome, error) {
	t := s.terms.Load()
	r := &request{method: c.Method, name: c.Name, arguments: c.Arguments, wantsProgress: c.WantsProgress, wantsLog: c.LogLevel != ""}
	s.learnMirrors(ctx)
	if len(c.Capabilities) == 0 {
		if t.mirrorsParams() {
			r.meta = withMeta(t, s.capabilities(), c.LogLevel)
		}
		return s.converse(ctx, r, c.Report)
	}
	var offered inputs
	var st state
	if decode(c.Capabilities, &offered) != nil || len(c.State) > 0 && decode(c.State, &st) != nil {
		return Outcome{}, NotSent(errors.New("the client's capabilities or state cannot be read"))
	}
	if st.Parked != "" {
		out, err := s.unpark(ctx, st.Parked, answerIn(c.Responses), c.Report)
		return asInputRequests(out), mayHaveRun(err)
	}
	if offered.Elicitation.Kind() == '{' {
		r.person = c.Client
	}
	if t.stateless() {
		s.offer(t, r, c, offered, st)
	}
	return s.relayOnce(ctx, r, c.Report)
}

// offer puts the client's capabilities and responses into a request. Its roots
// are kept from a child, which would take them for folders of this machine.
func (s *Session) offer(t *terms, r *request, c Relay, offered inputs, st state) {
	rd := round{Responses: asObject(c.Responses)}
	if st.Round != nil {
		rd.State = st.Round.State
	}
	if t.info.Type != TypeHTTP {
		offered.Roots = nil
		for key, response := range rd.Responses {
			for name := range asObject(response) {
				if strings.EqualFold(name, "roots") {
					rd.Responses[key] = s.roots()
				}
			}
		}
	}
	r.extra, r.meta = encode(rd), withMeta(t, encode(offered), c.LogLevel)
}

func withMeta(t *terms, capabilities jsontext.Value, logLevel string) jsontext.Value {
	meta := asObject(t.meta)
	if meta[metaPrefix+"clientCapabilities"] = capabilities; logLevel != "" {
		meta[metaPrefix+"logLevel"] = encode(logLevel)
	}
	return encode(meta)
}

func (s *Session) relayOnce(ctx context.Context, r *request, report func(Progress)) (Outcome, error) {
	x, next, err := s.send(ctx, r, report)
	if err != nil || next != nil || !x.reply.needsInput {
		out, err := s.outcome(x, next, err)
		return asInputRequests(out), err
	}
	rd, err := parseRound(x.reply.result)
	if err != nil {
		return Outcome{}, err
	}
	return Outcome{Question: &Question{Request: encode(rd.Requests), State: encode(state{Round: &round{State: rd.State}})}}, nil
}

func asInputRequests(out Outcome) Outcome {
	if q := out.Question; q != nil {
		q.Request = encode(map[string]inputRequest{parkedKey: {methodElicit, q.Request}})
	}
	return out
}

func answerIn(responses jsontext.Value) jsontext.Value {
	if answer := asObject(asObject(responses)[parkedKey]); answer != nil {
		return encode(answer)
	}
	return jsontext.Value(dismissed)
}

// relayLog passes on a log message that came on a request's own stream. On a
// shared channel it could be about anybody's call.
func (s *Session) relayLog(x *exchange, m *message) {
	if x != nil && x.wantsLog && m.method == "notifications/message" && m.params.Kind() == '{' {
		s.flights.report(x.id, Progress{Log: string(m.params)})
	}
}

// Complete returns a CompleteResult as the server wrote it. The params are a
// compact JSON object.
func (s *Session) Complete(ctx context.Context, params jsontext.Value) (jsontext.Value, error) {
	result, err := s.query(ctx, &request{method: "completion/complete", extra: params})
	if hasCode(err, codeMethodNotFound) {
		return jsontext.Value(`{"completion":{"values":[]}}`), nil
	} else if err == nil && result.Kind() != '{' {
		return nil, errMalformed
	}
	return result, err
}
