package mcpdoor

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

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
	last   progressParams
	// step is what a note of Parley's own adds to the progress.
	step float64
}

type notification struct {
	Version string         `json:"jsonrpc"`
	Method  string         `json:"method"`
	Params  jsontext.Value `json:"params"`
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

// hold is door.Visit.Hold. From the first call of stored, it also ends with
// errComeBack: when the caller cancels, and after hold_seconds unless it asked
// for progress.
func (d *Door) hold(x *exchange, reaches func(*config.Config, *callerv1.Caller) bool) (ctx context.Context, stored, release func()) {
	held, leave := x.Hold(reaches)
	ctx, cancel := context.WithCancelCause(held)
	var clock *time.Timer
	forget := func() {}
	stored = sync.OnceFunc(func() {
		if forget = d.holds.add(holdKey(x.Caller.GetPrincipal(), x.call.ID), cancel); !x.wantsProgress() {
			clock = time.AfterFunc(d.porch.HoldFor(), func() { cancel(errComeBack) })
		}
	})
	return ctx, stored, func() {
		forget()
		if leave(); clock != nil {
			clock.Stop()
		}
	}
}

// progress tells a caller that asked how things stand, now and after each
// silence. With "" it repeats itself.
func (x *exchange) progress(status string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.advance(progressParams{Progress: x.last.Progress + x.step, Total: x.last.Total, Message: cmp.Or(status, x.last.Message)})
}

// advance sends progress, which must rise with every note.
func (x *exchange) advance(next progressParams) {
	if !x.wantsProgress() {
		return
	}
	if x.last.Token != nil {
		next.Progress = max(next.Progress, math.Nextafter(x.last.Progress, math.MaxFloat64))
	}
	next.Token = x.call.Params.Meta.ProgressToken
	x.last = next
	x.notify("notifications/progress", encode(next))
}

func (x *exchange) notify(method string, params jsontext.Value) {
	if x.events == nil {
		var idle func(*door.Events)
		if x.wantsProgress() {
			idle = func(*door.Events) { x.progress("") }
		}
		x.events = door.NewEvents(x.w, idle)
	}
	_ = door.Send(x.events, notification{"2.0", method, params}) // a caller that has gone ends the call's context
}

func (x *exchange) answer(result *toolResult) { x.succeed(encode(result)) }

// succeed answers with a result, which is a JSON object.
func (x *exchange) succeed(result jsontext.Value) {
	if x.call.stateless() {
		result = typed(result)
	}
	if !x.endStream(rpcResponse{Result: result}) {
		writeResult(x.w, x.call.ID, result)
	}
}

func (x *exchange) reject(failure *rpcError) {
	code := http.StatusOK
	if failure.Code == mcp.CodeMissingRequiredClientCapabilities && x.call.stateless() {
		code = http.StatusBadRequest
	}
	if !x.endStream(rpcResponse{Error: failure}) {
		writeResponse(x.w, code, rpcResponse{Version: "2.0", ID: x.call.ID, Error: failure})
	}
}

// fail ends a call with words for whoever made it: as a tool's error, which a
// model reads, or else as the protocol's.
func (x *exchange) fail(text string) {
	if x.call.Method == methodCall {
		x.answer(textResult(true, text))
	} else {
		x.reject(&rpcError{Code: jsonrpc.CodeInternalError, Message: text})
	}
}

// endStream sends the response as the last event, if there have been any.
func (x *exchange) endStream(response rpcResponse) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.events == nil {
		return false
	}
	response.Version, response.ID = "2.0", x.call.ID
	_ = door.Send(x.events, response)
	x.events.Close()
	return true
}

// refuse ends a call that Parley, or the caller's credential, cannot carry on.
func (x *exchange) refuse(err error) {
	x.mu.Lock()
	streaming := x.events != nil
	x.mu.Unlock()
	if streaming {
		x.fail("The call was ended: the credential is no longer valid, or the service is unavailable.")
	} else if !errors.Is(err, context.Canceled) {
		x.Refuse(err)
	}
}
