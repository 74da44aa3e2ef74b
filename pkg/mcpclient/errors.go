package mcpclient

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/mcpstdio"
)

var (
	// ErrNotSent marks a request that never left, or that was turned away
	// before it could run.
	ErrNotSent = errors.New("the request was not delivered")
	// ErrClosed reports that the session has ended, from either side.
	ErrClosed = errors.New("the connection to the server is closed")
	// ErrTooLarge reports a reply over mcpstdio.MaxMessage.
	ErrTooLarge = fmt.Errorf("the server's reply is over the size limit of %d MiB; ask for less", mcpstdio.MaxMessage>>20)

	errExpired   = errors.New("the server no longer knows the session")
	errMalformed = errors.New("the server's reply is not valid JSON-RPC")
)

const (
	codeMethodNotFound      = -32601
	codeHeaderMismatch      = -32020
	codeUnsupportedRevision = -32022
)

// Error is a JSON-RPC error from the server.
type Error struct {
	Code    int64          `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (MCP error %d)", e.Message, e.Code) }

func hasCode(err error, code int64) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// StatusError is an HTTP response that holds no answer to the request.
type StatusError struct {
	Code int
	// Detail is the start of the body.
	Detail string
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the server answered %d %s", e.Code, http.StatusText(e.Code))
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	return text
}

// RestartError reports that a child exited during negotiation, perhaps because
// of what it was sent. Start it again at once with Options.Hint set to Hint.
// A chain of restarts ends after at most two.
type RestartError struct {
	Hint Hint
	Err  error
}

func (e *RestartError) Error() string { return e.Err.Error() }
func (e *RestartError) Unwrap() error { return e.Err }

// NotSent marks err as ErrNotSent and keeps its text. It is for an
// http.RoundTripper that knows that the request did not run.
func NotSent(err error) error { return notSentError{err} }

type notSentError struct{ error }

func (e notSentError) Unwrap() []error { return []error{e.error, ErrNotSent} }

// mayHaveRun takes the ErrNotSent mark off the failure of a later step of a
// call whose first step reached the server.
func mayHaveRun(err error) error {
	if errors.Is(err, ErrNotSent) {
		return unknownError{err}
	}
	return err
}

type unknownError struct{ cause error }

func (e unknownError) Error() string { return e.cause.Error() }

func (e unknownError) Is(target error) bool {
	return !errors.Is(target, ErrNotSent) && errors.Is(e.cause, target)
}
