package a2adoor

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

// exchange is one admitted request. It is also the SDK's writer, so that a
// failure that is not A2A's can be answered in plain HTTP, as at every door.
type exchange struct {
	*door.Visit
	http.ResponseWriter
	agent string
	// operation is the path of an HTTP+JSON request, after the agent's own.
	operation string
	version   a2a.ProtocolVersion
	body      []byte

	// refusal, if it is set before the first write, replaces what the SDK writes.
	refusal        atomic.Pointer[error]
	begun, refused bool
	// rewrite is a text of the SDK's response and its replacement. It mends empty
	// results, which the SDK leaves out or gives the wrong type.
	rewrite [2]string
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

func (x *exchange) isRPC() bool { return x.operation == "" }

func (x *exchange) isLegacy() bool { return x.version == a2av0.Version }

// explain turns a failure of the runtime, or of a held call, into all that the
// caller may know of it.
func (x *exchange) explain(err error) error {
	switch code := status.Code(err); {
	case err == nil:
		return nil
	case code == codes.NotFound:
		return a2a.NewError(a2a.ErrTaskNotFound, "you have no such task with this agent")
	case code == codes.InvalidArgument:
		return a2a.NewError(a2a.ErrInvalidParams, rpc.Message(err))
	case code == codes.Canceled || errors.Is(err, context.Canceled):
		return a2a.NewError(a2a.ErrInternalError, "the call was interrupted; its task goes on")
	}
	x.refusal.Store(&err)
	switch {
	case errors.Is(err, door.ErrWithdrawn):
		return a2a.NewError(a2a.ErrUnauthorized, "the agent is no longer available")
	case status.Code(err) == codes.Unauthenticated:
		return a2a.NewError(a2a.ErrUnauthenticated, "the token has expired or was revoked")
	default:
		return a2a.NewError(a2a.ErrInternalError, "Parley cannot take this call now; try again shortly")
	}
}

// passes reports whether the SDK's output goes to the caller.
func (x *exchange) passes() bool {
	if refusal := x.refusal.Load(); refusal != nil && !x.begun {
		if x.refused = true; errors.Is(*refusal, door.ErrWithdrawn) {
			http.Error(x.ResponseWriter, "The agent is no longer available.", http.StatusNotFound)
		} else {
			x.Refuse(*refusal)
		}
	}
	x.begun = true
	return !x.refused
}

func (x *exchange) WriteHeader(code int) {
	if x.passes() {
		x.ResponseWriter.WriteHeader(code)
	}
}

func (x *exchange) Write(p []byte) (int, error) {
	if !x.passes() {
		return len(p), nil
	}
	if x.rewrite[0] == "" {
		return x.ResponseWriter.Write(p)
	}
	_, err := io.WriteString(x.ResponseWriter, strings.Replace(string(p), x.rewrite[0], x.rewrite[1], 1))
	return len(p), err
}

func (x *exchange) Flush() {
	_ = http.NewResponseController(x.ResponseWriter).Flush() // a caller that has gone ends the request's context
}
