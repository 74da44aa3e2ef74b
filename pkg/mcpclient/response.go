package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/excerpt"
	"github.com/parley-agents/parley/pkg/mcpstdio"
	"github.com/parley-agents/parley/pkg/pause"
)

const (
	maxErrorBody = 1 << 20
	// maxResumes bounds the attempts in a row to resume a stream that bring nothing.
	maxResumes = 5
	// lingerTime is how long a stream may stay open after its reply. One that
	// ends in time leaves its connection free for the next request.
	lingerTime = time.Second
)

var errNotMCP = errors.New("the response is not MCP")

// refusal explains a response whose status is not 2xx. x is the request, if
// it was one that has a reply.
func refusal(resp *http.Response, x *exchange) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status says enough
	status := &StatusError{Code: resp.StatusCode, Detail: excerpt.Of(bytes.Join(bytes.Fields(body), []byte(" ")), 200)}
	if mediaType(resp) == "text/html" {
		status.Detail = ""
	}
	m, ok := new(parser).parse(body)
	if ok && m.err != nil {
		status.Detail = excerpt.Of(m.err.Message, 1000)
		if m.err.Code == codeUnsupportedRevision || m.err.Code == codeHeaderMismatch {
			return turnedAway(status.Code, m.err)
		}
		if x != nil && requestID(m.id) == x.id && status.Code != http.StatusUnauthorized {
			return answerError{m.err, status}
		}
	}
	return turnedAway(status.Code, status)
}

// turnedAway marks err as ErrNotSent if the status is one that servers and
// proxies give before they act.
func turnedAway(code int, err error) error {
	switch code {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound,
		http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusProxyAuthRequired, http.StatusRequestEntityTooLarge,
		http.StatusUnsupportedMediaType, http.StatusTooManyRequests, http.StatusRequestHeaderFieldsTooLarge:
		return NotSent(err)
	}
	return err
}

// answerError is a JSON-RPC error for the request that came with an HTTP error.
type answerError struct {
	answer *Error
	status *StatusError
}

func (e answerError) Error() string   { return e.answer.Error() }
func (e answerError) Unwrap() []error { return []error{e.answer, e.status} }

func hasStatus(err error, codes ...int) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && slices.Contains(codes, status.Code)
}

// checkSession recognises the refusal of a request whose session has expired.
// The specification says 404, but many servers say 400, and either might be a
// tool's own failure; so unless it is a plain 404, a ping must meet the same.
func (h *httpTransport) checkSession(ctx context.Context, x *exchange, err error) error {
	if h.endpoint.Load() != nil && hasStatus(err, http.StatusNotFound) && errors.Is(err, ErrNotSent) {
		h.s.flights.finish(x.id, reply{}, err)
		h.s.fail(fmt.Errorf("%w: %w", ErrClosed, errExpired))
	}
	if x.terms.sessionID == "" || !hasStatus(err, http.StatusBadRequest, http.StatusNotFound) {
		return err
	}
	if !hasStatus(err, http.StatusNotFound) || !errors.Is(err, ErrNotSent) {
		pingErr := h.notify(ctx, x.terms, []byte(`{"jsonrpc":"2.0","id":"alive","method":"ping"}`))
		if status, _ := errors.AsType[*StatusError](err); !hasStatus(pingErr, status.Code) || !mentionsSession(err) {
			return err
		}
	}
	return NotSent(errExpired)
}

func mentionsSession(err error) bool {
	text := strings.ToLower(err.Error())
	return strings.Contains(text, "session") || strings.Contains(text, "not initialized")
}

func mediaType(resp *http.Response) string {
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return kind
}

func isStream(resp *http.Response) bool { return mediaType(resp) == "text/event-stream" }

// readResponse reads the response to a POST. Its error counts only if the
// request has had no reply.
func (h *httpTransport) readResponse(ctx context.Context, x *exchange, resp *http.Response) error {
	if isStream(resp) {
		return h.follow(ctx, x, resp.Body)
	}
	if resp.ContentLength > mcpstdio.MaxMessage {
		return ErrTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, mcpstdio.MaxMessage+1))
	switch {
	case err != nil:
		return fmt.Errorf("read the server's reply: %w", err)
	case len(body) > mcpstdio.MaxMessage:
		return ErrTooLarge
	case len(body) > 0 && mediaType(resp) != "text/html":
		h.s.receive(&source{stream: x}, body)
	}
	if h.s.flights.find(x.id) == nil {
		return nil
	}
	if err := decode(body, new(jsontext.Value)); err != nil && bytes.HasPrefix(body, []byte("{")) {
		return fmt.Errorf("%w: %w", errNotMCP, err)
	}
	return fmt.Errorf("%w: status %d with %q and no reply", errNotMCP, resp.StatusCode, mediaType(resp))
}

// follow reads a request's stream up to the reply, resuming it if it breaks
// and the server numbers its events.
func (h *httpTransport) follow(ctx context.Context, x *exchange, body io.Reader) error {
	ev := &events{s: h.s, from: source{stream: x}, retry: minBackoff}
	if x.method == methodDiscover || x.method == methodInitialize {
		ev.endpoint = func(string) error { return errNotMCP }
	}
	err := ev.read(body)
	t := x.terms
	if x.method == methodInitialize {
		t = &terms{sessionID: x.sessionID}
	}
	for fruitless := 0; h.s.flights.find(x.id) != nil; fruitless++ {
		if errors.Is(err, ErrTooLarge) || errors.Is(err, errNotMCP) {
			return err
		}
		if t.stateless() || ev.lastID == "" || fruitless == maxResumes || wrongDoor(err) || pause.For(ctx, ev.retry) != nil {
			return mayHaveRun(fmt.Errorf("the server's stream ended before the reply: %w", err))
		}
		before := ev.lastID
		if err = h.stream(ctx, t, ev, func() {}); ev.lastID != before {
			fruitless = -1
		}
	}
	return nil
}

// stream reads the response to a GET, from ev's last event if there is one.
func (h *httpTransport) stream(ctx context.Context, t *terms, ev *events, opened func()) error {
	req := h.newRequest(ctx, http.MethodGet, t, nil)
	if ev.lastID != "" {
		req.Header.Set("Last-Event-ID", ev.lastID)
	}
	resp, err := h.do(req, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if !isStream(resp) {
		return fmt.Errorf("%w: it is %q, not a stream of events", errNotMCP, mediaType(resp))
	}
	opened()
	return ev.read(resp.Body)
}

// standalone returns the function that reads the stream on which a session
// gets what belongs to no request.
func (h *httpTransport) standalone(t *terms) func(context.Context, func()) error {
	ev, worked := &events{s: h.s}, false
	return func(ctx context.Context, opened func()) error {
		_ = pause.For(ctx, ev.retry) // as long as the server asked, if it did
		err := h.stream(ctx, t, ev, func() { worked = true; opened() })
		switch {
		case !wrongDoor(err) || hasStatus(err, http.StatusConflict):
			return err
		case !worked:
			return errNoStream
		case ev.lastID != "":
			ev.lastID = "" // it may only have forgotten that event
			return err
		}
		// If the session has expired, this renews it and so ends ctx.
		ctx, cancel := context.WithTimeout(ctx, tellTime)
		defer cancel()
		return h.s.Ping(ctx)
	}
}
