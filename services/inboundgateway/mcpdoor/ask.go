package mcpdoor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/turn"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

const (
	working = "The agent is working."
	waiting = "The agent waits for its owner's approval, or for another agent."
)

// reply is the structured result of an ask_ tool.
type reply struct {
	// Status is done, failed, cancelled or waiting.
	Status   string `json:"status"`
	Reply    string `json:"reply"`
	ThreadID string `json:"thread_id"`
}

func (r reply) result() *toolResult {
	result := textResult(r.Status != "done" && r.Status != "waiting", r.Reply, "thread_id: "+r.ThreadID)
	result.Structured, _ = json.Marshal(r) // it is valid text
	return result
}

func (d *Door) ask(x *exchange, agent string) {
	var args struct {
		Message  string `json:"message"`
		ThreadID string `json:"thread_id"`
	}
	if json.Unmarshal(x.call.Params.Arguments, &args) != nil || args.Message == "" && args.ThreadID == "" {
		x.answer(textResult(true, `The arguments are "message" and "thread_id", both strings; give at least one.`))
		return
	}
	ctx, stored, release := d.hold(x, func(cfg *config.Config, who *callerv1.Caller) bool { return door.Reaches(cfg, who, agent) })
	defer release()

	prefix, state := doorName+"::"+x.Caller.GetLabel()+"::", working
	follower := turn.Follower{
		Runtime: d.runtime,
		Request: &runtimev1.AskRequest{
			Caller: x.Caller, Agent: agent, Text: args.Message, Join: true,
			Thread: prefix + cmp.Or(args.ThreadID, strings.ToLower(rand.Text())), NewThread: args.ThreadID == "",
		},
		OnUpdate: func(update *runtimev1.AskResponse) {
			if state = working; update.GetEvent().GetParked() != nil {
				state = waiting
			}
			stored()
			x.progress(state)
		},
	}
	ended, err := follower.Run(ctx)
	threadID := strings.TrimPrefix(follower.Request.GetThread(), prefix)
	switch cause := context.Cause(ctx); {
	case err == nil:
		x.answer(reply{turn.OutcomeName(ended.GetOutcome()), ended.GetText(), threadID}.result())
	case errors.Is(cause, errComeBack):
		x.answer(reply{"waiting", fmt.Sprintf(`%s Nothing is lost. To get the reply, call %s again with {"thread_id": %q} and no message.`,
			state, x.call.Params.Name, threadID), threadID}.result())
	case errors.Is(cause, door.ErrWithdrawn) || status.Code(err) == codes.NotFound:
		x.answer(textResult(true, "The agent is no longer available."))
	case cause == nil && status.Code(err) == codes.InvalidArgument:
		x.answer(textResult(true, rpc.Message(err)))
	default:
		x.refuse(cmp.Or(cause, err))
	}
}
