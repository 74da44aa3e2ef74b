package mcpdoor

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

var errComeBack = errors.New("the call has been held for long enough")

// exchange is one request and its answer: plain JSON, or a stream of events
// once progress has been sent.
type exchange struct {
	*door.Visit
	w    http.ResponseWriter
	call *rpcCall

	mu     sync.Mutex
	events *door.Events
	steps  float64
	status string
}

type progressNote struct {
	Version string         `json:"jsonrpc"`
	Method  string         `json:"method"`
	Params  progressParams `json:"params"`
}

type progressParams struct {
	Token    jsontext.Value `json:"progressToken"`
	Progress float64        `json:"progress"`
	Total    float64        `json:"total,omitzero"`
	Message  string         `json:"message,omitzero"`
}

func (x *exchange) wantsProgress() bool {
	kind := x.call.Params.Meta.ProgressToken.Kind()
	return kind == '"' || kind == '0'
}

// hold is door.Visit.Hold. Unless the caller asked for progress, it also ends
// with errComeBack, hold_seconds after the first call of stored.
func (x *exchange) hold(porch *door.Porch, reaches func(*config.Config, *callerv1.Caller) bool) (ctx context.Context, stored, release func()) {
	held, leave := x.Hold(reaches)
	ctx, cancel := context.WithCancelCause(held)
	var clock *time.Timer
	stored = func() {
		if clock == nil && !x.wantsProgress() {
			clock = time.AfterFunc(porch.HoldFor(), func() { cancel(errComeBack) })
		}
	}
	return ctx, stored, func() {
		if leave(); clock != nil {
			clock.Stop()
		}
	}
}

// progress tells a caller that asked how things stand, now and after each
// silence. With "" it repeats itself.
func (x *exchange) progress(status string) {
	if !x.wantsProgress() {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.events == nil {
		x.events = door.NewEvents(x.w, func(*door.Events) { x.progress("") })
	}
	x.steps, x.status = x.steps+1, cmp.Or(status, x.status)
	// A caller that has gone ends the call's context.
	_ = door.Send(x.events, progressNote{"2.0", "notifications/progress", progressParams{Token: x.call.Params.Meta.ProgressToken, Progress: x.steps, Message: x.status}})
}

func (x *exchange) answer(result *toolResult) { x.respond(x.call.response(result)) }

func (x *exchange) respond(response rpcResponse) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.events == nil {
		writeResponse(x.w, http.StatusOK, response)
		return
	}
	_ = door.Send(x.events, response)
	x.events.Close()
}

// refuse ends a call that Parley, or the caller's credential, cannot carry on.
func (x *exchange) refuse(err error) {
	x.mu.Lock()
	streaming := x.events != nil
	x.mu.Unlock()
	if streaming {
		x.answer(textResult(true, "The call was ended: the credential is no longer valid, or the service is unavailable."))
	} else if !errors.Is(err, context.Canceled) {
		x.Refuse(err)
	}
}
