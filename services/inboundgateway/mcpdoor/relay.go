package mcpdoor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

const (
	// relayStep is small, to leave the numbers to the server's own progress.
	relayStep = 1e-6
	// The gate has this long to say whether a held call's tool is still offered.
	relistWithin = 250 * time.Millisecond
	// Before 2026-07-28 this was the code of a missing resource.
	codeResourceNotFound = -32002

	comeBack   = " Nothing is lost. Make the same call again, with the same arguments, to get its result; it runs only once."
	mayHaveRun = " If the call had started, it may have taken effect; it was not sent again."
)

func republished(cfg *config.Config, who *callerv1.Caller) []string {
	return cfg.Republished(doorName, who.GetReach().GetServers())
}

// relay hands a call of the re-published servers to the gate.
func (d *Door) relay(x *exchange, servers []string) {
	if kind := x.call.Params.Responses.Kind(); kind != 0 && kind != '{' {
		x.reject(rpcErrorf(jsonrpc.CodeInvalidParams, "inputResponses must be an object"))
		return
	}
	x.step = relayStep
	ctx, stored, release := d.hold(x, func(cfg *config.Config, who *callerv1.Caller) bool {
		return d.stillOffered(x.call, who, servers, republished(cfg, who))
	})
	defer release()
	stream, err := d.registry.Call(ctx, x.relayRequest())
	if err != nil {
		x.refuse(cmp.Or(context.Cause(ctx), err))
		return
	}
	result, record, err := x.follow(stream, stored)
	// The gate is told first, or a caller's prompt next call would get this result too.
	if err == nil && record != nil {
		if err = ctx.Err(); err == nil {
			_, err = d.registry.Deliver(context.WithoutCancel(ctx), &registryv1.DeliverRequest{Caller: x.Caller, Id: record.GetId()})
		}
	}
	if err != nil {
		x.explain(cmp.Or(context.Cause(ctx), err), record)
		return
	}
	x.pass(result)
}

// stillOffered asks the gate only once a server has been withdrawn, since the
// gate alone knows which server a name belongs to.
func (d *Door) stillOffered(call *rpcCall, who *callerv1.Caller, was, now []string) bool {
	if !slices.ContainsFunc(was, func(server string) bool { return !slices.Contains(now, server) }) {
		return true
	}
	if len(now) == 0 || call.Method != methodCall {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), relistWithin)
	defer cancel()
	resp, err := d.registry.ListRepublished(ctx, &registryv1.ListRepublishedRequest{Caller: who})
	return err == nil && slices.ContainsFunc(resp.GetTools(), func(t *registryv1.RepublishedTool) bool { return t.GetName() == call.Params.Name })
}

func (x *exchange) relayRequest() *registryv1.CallRequest {
	params := &x.call.Params
	// With no session, a level that an older client set is not remembered.
	relay := &toolv1.Relay{Method: x.call.Method, WantsProgress: x.wantsProgress(), LogLevel: "info"}
	req := &registryv1.CallRequest{Caller: x.Caller, Name: params.Name, Arguments: params.Arguments, Relay: relay}
	if x.call.stateless() {
		relay.Capabilities, relay.LogLevel, relay.Responses, req.Ticket = params.Meta.Capabilities, params.Meta.LogLevel, params.Responses, params.State
	}
	if x.call.Method != methodCall {
		req.Arguments = encode(struct {
			Name      string         `json:"name,omitempty"`
			URI       string         `json:"uri,omitempty"`
			Arguments jsontext.Value `json:"arguments,omitempty"`
			Ref       jsontext.Value `json:"ref,omitempty"`
			Argument  jsontext.Value `json:"argument,omitempty"`
			Context   jsontext.Value `json:"context,omitempty"`
		}{params.Name, params.URI, params.Arguments, params.Ref, params.Argument, params.Context})
	}
	return req
}

// follow reads the gate's answers up to the result. record is the last word on
// the call's record, if it has one.
func (x *exchange) follow(stream registryv1.RegistryService_CallClient, stored func()) (result *toolv1.Result, record *registryv1.Wait, err error) {
	for {
		resp, err := stream.Recv()
		switch {
		case err != nil || resp.GetResult() != nil:
			return resp.GetResult(), record, err
		case resp.GetWait() == nil:
			x.report(resp.GetProgress())
		case resp.GetWait().GetState() != record.GetState():
			record = resp.GetWait()
			stored()
			x.progress(standing(record))
		}
	}
}

func (x *exchange) report(p *toolv1.Progress) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(p.GetLog()) > 0 {
		x.notify("notifications/message", p.GetLog())
	} else {
		x.advance(progressParams{Progress: p.GetProgress(), Total: p.GetTotal(), Message: p.GetMessage()})
	}
}

func standing(record *registryv1.Wait) string {
	switch record.GetState() {
	case registryv1.State_STATE_WAITING:
		return "The call waits for the owner's approval."
	case registryv1.State_STATE_UNKNOWN:
		return "The call's outcome is unknown, and it waits for the owner to settle that."
	default:
		return "The call is under way."
	}
}

// explain ends a call that has no result, with no word of Parley's insides.
func (x *exchange) explain(err error, record *registryv1.Wait) {
	switch code := status.Code(err); {
	case errors.Is(err, errComeBack):
		x.fail(standing(record) + comeBack)
	case errors.Is(err, door.ErrWithdrawn):
		x.fail("The server is no longer available." + mayHaveRun)
	case code == codes.NotFound:
		x.reject(unknownTool(x.call.Params.Name))
	case code == codes.InvalidArgument:
		x.reject(rpcErrorf(jsonrpc.CodeInvalidParams, "%s", rpc.Message(err)))
	case code == codes.Unauthenticated, code == codes.FailedPrecondition, record != nil:
		x.refuse(err)
	default: // a 503 would invite the caller to send a write twice
		x.fail("Parley lost track of the call." + mayHaveRun)
	}
}

// pass hands over a server's result or error, or the gate's.
func (x *exchange) pass(result *toolv1.Result) {
	switch method := x.call.Method; {
	case result.GetProtocolError():
		failure := &rpcError{Code: jsonrpc.CodeInternalError}
		_ = json.Unmarshal(result.GetJson(), failure, verbatim()) // mcp-host wrote it
		if failure.Code == codeResourceNotFound && method == methodRead && x.call.stateless() {
			failure.Code = jsonrpc.CodeInvalidParams
		}
		x.reject(failure)
	case result.GetNeedsInput() && !x.call.stateless():
		x.fail("The server asks for input, which takes MCP " + statelessRevision + ".")
	case result.GetIsError() && method != methodCall:
		text, _ := toolresult.Read(result)
		x.fail(text)
	case result.GetNeedsInput(), method == methodCall, method == methodPrompt, method == methodComplete:
		x.succeed(result.GetJson())
	default:
		x.succeed(x.private(membersOf(result.GetJson())))
	}
}
