package inboundgateway

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/turn"
)

var errWithdrawn = errors.New("the agent is no longer published")

func (d *mcpDoor) call(w http.ResponseWriter, r *http.Request, who *callerv1.Caller, call *rpcCall) {
	cfg := d.config.Current()
	switch agent, asks := strings.CutPrefix(call.Params.Name, askPrefix); {
	case call.Params.Name == listAgentsTool:
		list, _ := json.Marshal(map[string][]publicAgent{"agents": reachable(cfg, who)}) // configuration is valid text
		result := textResult(false, string(list))
		result.Structured = list
		call.answer(w, result)
	case asks && reaches(cfg, who, agent):
		d.ask(w, r, who, agent, call)
	default:
		writeResponse(w, http.StatusOK, rpcResponse{Version: "2.0", ID: call.ID,
			Error: rpcErrorf(jsonrpc.CodeInvalidParams, "unknown tool %.100q; %s names the ones that you can use", call.Params.Name, listAgentsTool)})
	}
}

func (d *mcpDoor) ask(w http.ResponseWriter, r *http.Request, who *callerv1.Caller, agent string, call *rpcCall) {
	var args struct {
		Message  string `json:"message"`
		ThreadID string `json:"thread_id"`
	}
	if json.Unmarshal(call.Params.Arguments, &args) != nil || strings.TrimSpace(args.Message) == "" {
		call.answer(w, textResult(true, `The arguments are "message", a string that is not empty, and optionally "thread_id", a string.`))
		return
	}
	if args.ThreadID == "" {
		args.ThreadID = strings.ToLower(rand.Text())
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	d.recheckUntilDone(ctx, cancel, r.Header.Get("Authorization"), agent)

	follower := turn.Follower{Runtime: d.runtime, Request: &runtimev1.AskRequest{
		Caller: who, Agent: agent, Thread: mcpDoorName + "::" + who.GetLabel() + "::" + args.ThreadID, Text: args.Message,
	}}
	ended, err := follower.Run(ctx)
	switch cause := context.Cause(ctx); {
	case err == nil:
		call.answer(w, replyResult(ended, args.ThreadID))
	case r.Context().Err() != nil:
	case errors.Is(cause, errWithdrawn):
		call.answer(w, textResult(true, "The agent is no longer available."))
	case cause != nil:
		d.refuse(w, cause)
	case status.Code(err) == codes.InvalidArgument || status.Code(err) == codes.ResourceExhausted:
		call.answer(w, textResult(true, rpc.Message(err)))
	default:
		d.refuse(w, err)
	}
}

// recheckUntilDone ends a held call when its token is revoked or its agent withdrawn.
func (d *mcpDoor) recheckUntilDone(ctx context.Context, end context.CancelCauseFunc, authorization, agent string) {
	time.AfterFunc(trustFor/2, func() {
		if ctx.Err() != nil {
			return
		}
		switch who, err := d.tokens.caller(ctx, authorization, mcpDoorName); {
		case status.Code(err) == codes.Unauthenticated:
			end(err)
		case err == nil && !reaches(d.config.Current(), who, agent):
			end(errWithdrawn)
		default:
			d.recheckUntilDone(ctx, end, authorization, agent)
		}
	})
}

func replyResult(ended *threadv1.Ended, threadID string) *toolResult {
	result := textResult(ended.GetOutcome() != threadv1.Outcome_OUTCOME_DONE, ended.GetText(), "thread_id: "+threadID)
	result.Structured, _ = json.Marshal(struct { // both are valid text
		Reply    string `json:"reply"`
		ThreadID string `json:"thread_id"`
	}{ended.GetText(), threadID})
	return result
}
