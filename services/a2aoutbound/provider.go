package a2aoutbound

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/builtin"
	"github.com/parley-agents/parley/pkg/caller"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

// provider offers the four tools to the gate.
type provider struct {
	toolv1.UnimplementedToolProviderServiceServer
	deps    service.Deps
	remotes *remotes
	memory  *memory
	vault   vaultv1.VaultServiceClient
}

// unknownOutcome is the one error after which a message may have arrived.
type unknownOutcome struct{ reason string }

func (e *unknownOutcome) Error() string { return e.reason }

func (p *provider) Call(req *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer) error {
	result, err := p.run(stream.Context(), req)
	if ask, ok := errors.AsType[*needsConsent](err); ok {
		return stream.Send(&toolv1.CallResponse{Event: &toolv1.CallResponse_Question{Question: ask.question()}})
	}
	if _, ok := errors.AsType[*unknownOutcome](err); ok {
		return status.Error(codes.Aborted, err.Error())
	}
	if err != nil {
		return status.Error(codes.FailedPrecondition, p.deps.Secrets.Mask.Text(rpc.Message(err)))
	}
	return stream.Send(&toolv1.CallResponse{Event: &toolv1.CallResponse_Result{Result: result}})
}

// Abandon has nothing to end: a question comes before anything is sent.
func (*provider) Abandon(context.Context, *toolv1.AbandonRequest) (*toolv1.AbandonResponse, error) {
	return &toolv1.AbandonResponse{}, nil
}

func (p *provider) run(ctx context.Context, req *toolv1.CallRequest) (*toolv1.Result, error) {
	switch tool := req.GetRef().GetTool(); tool {
	case listTool:
		return listAgents(p.deps.Config.Current(), req.GetOrigin().GetAgent()), nil
	case discoverTool:
		return runOn(ctx, p, req, (*call).discover)
	case sendTool:
		return runOn(ctx, p, req, (*call).send)
	case getTool:
		return runOn(ctx, p, req, (*call).getTask)
	default:
		return nil, fmt.Errorf("there is no tool %q", tool)
	}
}

// call is one use of a tool on one remote agent.
type call struct {
	*provider
	req    *toolv1.CallRequest
	remote *remote
	thread thread
}

// runOn runs a tool on the remote that its arguments name, within that remote's time limit.
func runOn[A interface{ name() string }](ctx context.Context, p *provider, req *toolv1.CallRequest,
	tool func(*call, context.Context, A) (*toolv1.Result, error),
) (*toolv1.Result, error) {
	args, err := builtin.Decode[A](req.GetArguments())
	if err != nil {
		return nil, err
	}
	r, err := p.remotes.find(ctx, p.deps.Config.Current(), req.GetOrigin().GetAgent(), args.name())
	if err != nil {
		return nil, err
	}
	r.stranger = caller.IsOutside(req.GetCaller())
	ctx, cancel := context.WithTimeout(ctx, r.timeLimit())
	defer cancel()
	return tool(&call{provider: p, req: req, remote: r, thread: p.memory.thread(req, r)}, ctx, args)
}

// screen refuses to let a secret leave.
func (c *call) screen(ctx context.Context, text string) error {
	resp, err := c.vault.Scan(ctx, &vaultv1.ScanRequest{Text: text})
	switch {
	case err != nil:
		return fmt.Errorf("nothing was sent, since the vault could not check it for secrets: %w", err)
	case resp.GetFound() || c.deps.Secrets.Mask.Text(text) != text:
		return errors.New("nothing was sent: it contains the value of a secret, which must not leave this organisation")
	}
	return nil
}
