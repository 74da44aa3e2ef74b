package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/traceparent"
)

const (
	methodDiscover   = "server/discover"
	methodInitialize = "initialize"
	methodListen     = "subscriptions/listen"
	methodCall       = "tools/call"
	methodRead       = "resources/read"
	methodPrompt     = "prompts/get"
	methodElicit     = "elicitation/create"
	methodRoots      = "roots/list"
)

// request is what to ask, apart from the terms on which it is asked.
type request struct {
	method    string
	name      string // of the tool or prompt, or the resource's URI
	arguments jsontext.Value
	extra     jsontext.Value // an object with any further params

	person        string
	wantsProgress bool
	wantsLog      bool
	meta          jsontext.Value // in place of the terms' own, if they have one
	opened        func()         // for subscriptions/listen: the server has acknowledged
}

// mayAsk reports whether the method is one of those that name their subject
// and may need input.
func (r *request) mayAsk() bool {
	return r.method == methodCall || r.method == methodRead || r.method == methodPrompt
}

// marshal writes the request by hand, so that arguments are only copied.
func (x *exchange) marshal(trace string) []byte {
	b := make([]byte, 0, 160+len(x.name)+len(x.arguments)+len(x.extra)+len(x.terms.meta))
	b = strconv.AppendInt(append(b, `{"jsonrpc":"2.0","id":`...), x.id, 10)
	b = appendString(append(b, `,"method":`...), x.method)
	b = append(b, `,"params":{`...)
	if x.method == methodRead {
		b = appendString(appendName(b, "uri"), x.name)
	} else if x.mayAsk() {
		b = appendString(appendName(b, "name"), x.name)
	}
	if len(x.arguments) > 0 {
		b = append(appendName(b, "arguments"), x.arguments...)
	}
	b = appendMembers(b, x.extra)
	if x.wantsProgress || trace != "" || x.terms.stateless() {
		meta := x.terms.meta
		if meta != nil && x.meta != nil {
			meta = x.meta
		}
		b = appendMembers(append(appendName(b, "_meta"), '{'), meta)
		if x.wantsProgress {
			b = strconv.AppendInt(appendName(b, "progressToken"), x.id, 10)
		}
		if trace != "" {
			b = appendString(appendName(b, traceparent.Name), trace)
		}
		b = append(b, '}')
	}
	return append(b, "}}"...)
}

func appendComma(b []byte) []byte {
	if b[len(b)-1] == '{' {
		return b
	}
	return append(b, ',')
}

func appendName(b []byte, name string) []byte {
	return append(append(append(appendComma(b), '"'), name...), `":`...)
}

// appendMembers adds the members of a compact object to an open one.
func appendMembers(b []byte, obj jsontext.Value) []byte {
	if len(obj) <= len("{}") {
		return b
	}
	return append(appendComma(b), obj[1:len(obj)-1]...)
}

// begin sends a request. Any error is ErrNotSent.
func (s *Session) begin(ctx context.Context, t *terms, r *request) (*exchange, error) {
	if ctx.Err() != nil {
		return nil, NotSent(context.Cause(ctx))
	}
	x := &exchange{request: *r, terms: t, wake: make(chan struct{}, 1)}
	if err := s.flights.add(x); err != nil {
		return nil, NotSent(err)
	}
	if err := s.transport.start(ctx, x, x.marshal(traceparent.Of(ctx))); err != nil {
		s.flights.finish(x.id, reply{}, err)
		return nil, NotSent(err)
	}
	return x, nil
}

// await waits for a request's next question or, if that is nil, its end.
// Progress is reported on the caller's goroutine.
func (s *Session) await(ctx context.Context, x *exchange, progress func(Progress)) (*ask, error) {
	for {
		select {
		case <-x.wake:
		case <-ctx.Done():
			if err := s.cancel(x, context.Cause(ctx)); err != nil {
				return nil, err
			}
		}
		updates, next, done := s.flights.take(x)
		for _, p := range updates {
			if progress != nil {
				progress(p)
			}
		}
		switch {
		case next != nil:
			return next, nil
		case done && errors.Is(x.err, ErrClosed) && s.transport.withdraw(x):
			return nil, NotSent(x.err)
		case done:
			return nil, x.err
		}
	}
}

// cancel gives up on a request and tells the server. It returns the error for
// the caller, or nil if the request had ended already.
func (s *Session) cancel(x *exchange, cause error) error {
	if !s.flights.drop(x, cause) {
		return nil
	}
	if s.transport.withdraw(x) {
		s.flights.finish(x.id, reply{}, nil)
		return NotSent(cause)
	}
	// Without sessions, closing an HTTP stream is the whole signal.
	closedStream := x.terms.stateless() && x.abort != nil
	if !closedStream && x.method != methodInitialize && x.method != methodDiscover {
		const notice = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`
		s.transport.tell(x.terms, fmt.Appendf(nil, notice, x.id))
	}
	return cause
}

// attempt sends a request once, and waits as await does.
func (s *Session) attempt(ctx context.Context, t *terms, r *request, progress func(Progress)) (*exchange, *ask, error) {
	x, err := s.begin(ctx, t, r)
	if err != nil {
		return nil, nil, err
	}
	next, err := s.await(ctx, x, progress)
	return x, next, err
}

// send is attempt, tried once more if the server refused the request for a
// reason that can be mended.
func (s *Session) send(ctx context.Context, r *request, progress func(Progress)) (*exchange, *ask, error) {
	t := s.terms.Load()
	x, next, err := s.attempt(ctx, t, r, progress)
	switch {
	case err == nil || t.info.Type != TypeHTTP || !errors.Is(err, ErrNotSent):
		return x, next, err
	case errors.Is(err, errExpired), hasCode(err, codeUnsupportedRevision):
		err = s.renew(ctx, t)
	case hasCode(err, codeHeaderMismatch) && r.method == methodCall:
		_, err = s.Tools(ctx)
	default:
		return nil, nil, err
	}
	if err != nil {
		return nil, nil, NotSent(err)
	}
	return s.attempt(ctx, s.terms.Load(), r, progress)
}

// query sends a request that cannot ask for input.
func (s *Session) query(ctx context.Context, r *request) (jsontext.Value, error) {
	x, _, err := s.send(ctx, r, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.method, err)
	}
	return x.reply.result, nil
}
