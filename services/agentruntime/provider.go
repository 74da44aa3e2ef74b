package agentruntime

import (
	"context"
	"strconv"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/turn"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

const talkTool = "talk_to_agent"

// provider offers the runtime's own tools to the gate.
type provider struct {
	toolv1.UnimplementedToolProviderServiceServer
	deps  service.Deps
	store journal.Store
}

// announceTools tells the registry of each new configuration, which decides who has peers.
func announceTools(ctx context.Context, deps service.Deps) {
	for ctx.Err() == nil {
		_, replaced := deps.Config.Watch()
		deps.Bus.Announce(bus.ToolsChanged, &toolv1.Changed{Provider: rpc.Runtime})
		select {
		case <-ctx.Done():
		case <-replaced:
		}
	}
}

func (p *provider) ListTools(ctx context.Context, req *toolv1.ListToolsRequest) (*toolv1.ListToolsResponse, error) {
	if err := p.deps.Config.Wait(ctx, req.GetConfigRevision()); err != nil {
		return nil, err
	}
	cfg := p.deps.Config.Current()
	resp := &toolv1.ListToolsResponse{Version: strconv.FormatUint(cfg.Revision, 10)}
	if resp.Version == req.GetHaveVersion() {
		return resp, nil
	}
	tools := []*toolv1.Tool{readResultSpec()}
	if agents := talkers(cfg); len(agents) > 0 {
		tools = append(tools, &toolv1.Tool{
			Name: talkTool, Effect: toolv1.Effect_EFFECT_LOCAL_WRITE, Deduplicates: true, Agents: agents,
			Description: "Sends a message to another agent and returns its reply. It sees only what you send it, and remembers your earlier messages from this thread.",
			InputSchema: []byte(`{"type":"object","properties":{"agent":{"type":"string"},"message":{"type":"string"}},"required":["agent","message"]}`),
		})
	}
	resp.Sets = []*toolv1.ToolSet{{Tools: tools}}
	return resp, nil
}

func (p *provider) Call(req *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer) error {
	if req.GetRef().GetTool() == talkTool {
		if err := p.talk(stream.Context(), req); err != nil {
			return err
		}
		return stream.Send(&toolv1.CallResponse{Event: &toolv1.CallResponse_Pending{Pending: &toolv1.Pending{}}})
	}
	result, err := p.readResult(stream.Context(), req)
	if err != nil {
		return err
	}
	return stream.Send(&toolv1.CallResponse{Event: &toolv1.CallResponse_Result{Result: result}})
}

// peerRequest is the request that a talk_to_agent call makes. Each thread has
// its own thread with each peer, so no two threads ever wait for each other.
func peerRequest(call *toolv1.CallRequest) (journal.Key, *threadv1.Request, error) {
	var args struct {
		Agent   string `json:"agent"`
		Message string `json:"message"`
	}
	origin := call.GetOrigin()
	if call.GetId() == "" {
		return "", nil, status.Error(codes.FailedPrecondition, "only an agent can use this tool; try `parley ask --agent NAME`")
	}
	if json.Unmarshal(call.GetArguments(), &args) != nil || args.Agent == "" || args.Message == "" {
		return "", nil, status.Error(codes.FailedPrecondition, talkTool+` takes "agent" and "message", both strings that are not empty`)
	}
	req := &threadv1.Request{
		Id: call.GetId(), Caller: caller.Through(call.GetCaller(), origin.GetAgent()), Agent: args.Agent,
		Thread: turn.PeerThread(origin.GetAgent(), origin.GetThreadKey()), Text: args.Message, CompletesCall: true,
	}
	return keyOf(req), req, nil
}

func (p *provider) talk(ctx context.Context, call *toolv1.CallRequest) error {
	key, req, err := peerRequest(call)
	if err != nil {
		return err
	}
	if err := mayTalk(p.deps.Config.Current(), call.GetCaller(), call.GetOrigin().GetAgent(), req.GetAgent()); err != nil {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	if err := p.deps.Audit.Write(ctx, messageTrail(req)); err != nil {
		return err
	}
	_, _, err = p.store.Request(ctx, key, req, call.GetAgain())
	return err
}

// Abandon cancels the peer's turn.
func (p *provider) Abandon(ctx context.Context, req *toolv1.AbandonRequest) (*toolv1.AbandonResponse, error) {
	key, peer, err := peerRequest(req.GetCall())
	if err == nil {
		err = cancelTurns(ctx, p.store, key, peer.GetId())
	}
	return &toolv1.AbandonResponse{}, err
}
