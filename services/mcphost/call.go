package mcphost

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/toolresult"
)

var errUnconfigured = errors.New("it is no longer configured")

func (p *provider) Call(req *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer) error {
	if req.GetRelay() != nil {
		return p.relay(req, stream)
	}
	id := serverOf(req)
	if id.name == "" {
		return p.callBuiltIn(req, stream)
	}
	var out mcpclient.Outcome
	var err error
	if s := p.fleet.current(id.project).find(id); s != nil {
		call := p.callOf(req, stream)
		out, err = s.call(stream.Context(), call.Tool, func(ctx context.Context, session *mcpclient.Session) (mcpclient.Outcome, error) {
			return session.Call(ctx, call)
		})
	} else {
		err = mcpclient.NotSent(errUnconfigured)
	}
	return p.conclude(req, stream, out, err)
}

// conclude sends a server's outcome, or says whether the call may have run.
func (p *provider) conclude(req *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer, out mcpclient.Outcome, err error) error {
	switch {
	case err == nil && out.Question != nil:
		question := &toolv1.Question{Request: p.mask.JSON(out.Question.Request), State: p.mask.JSON(out.Question.State)}
		return stream.Send(&toolv1.CallResponse{Event: &toolv1.CallResponse_Question{Question: question}})
	case err == nil:
		return sendResult(stream, &toolv1.Result{Json: p.mask.JSON(out.Result), IsError: out.IsError})
	}
	text := clean(p.mask, fmt.Sprintf("MCP server %s: %s", req.GetRef().GetServer(), message(err)))
	switch {
	case answered(err):
		return sendResult(stream, toolresult.Errorf("%s", text))
	case errors.Is(err, mcpclient.ErrTooLarge) && !errors.Is(err, mcpclient.ErrNotSent):
		return sendResult(stream, toolresult.Errorf("The tool ran, but its result is lost. %s", text))
	case errors.Is(err, mcpclient.ErrNotSent) && req.GetAnswer() == nil:
		return grpcstatus.Error(codes.FailedPrecondition, text)
	case p.fleet.overdue.Err() != nil:
		return grpcstatus.Error(codes.Unavailable, "Parley stopped during the call")
	}
	return grpcstatus.Error(codes.Aborted, text)
}

func sendResult(stream toolv1.ToolProviderService_CallServer, result *toolv1.Result) error {
	return stream.Send(&toolv1.CallResponse{Event: &toolv1.CallResponse_Result{Result: result}})
}

func (p *provider) callOf(req *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer) mcpclient.Call {
	call := mcpclient.Call{Tool: req.GetRef().GetTool(), Arguments: req.GetArguments(), Progress: p.reporter(stream)}
	if req.GetAttended() {
		call.Person = req.GetCaller().GetPrincipal()
	}
	if answer := req.GetAnswer(); answer != nil {
		call.Answer = &mcpclient.Answer{Response: answer.GetResponse(), State: answer.GetState()}
	}
	return call
}

func (p *provider) reporter(stream toolv1.ToolProviderService_CallServer) func(mcpclient.Progress) {
	return func(step mcpclient.Progress) {
		progress := &toolv1.Progress{Progress: step.Progress, Total: step.Total, Message: clean(p.mask, step.Message), Log: p.mask.JSON([]byte(step.Log))}
		// A caller that has gone ends the call through its context.
		_ = stream.Send(&toolv1.CallResponse{Event: &toolv1.CallResponse_Progress{Progress: progress}})
	}
}

// sender makes one request on a session.
type sender func(context.Context, *mcpclient.Session) (mcpclient.Outcome, error)

// call refuses a tool that passed the gate as a read, on a remembered list,
// and that the server no longer calls one now that it has started.
func (s *server) call(ctx context.Context, tool string, send sender) (out mcpclient.Outcome, err error) {
	listed := s.current().offer
	err = s.use(ctx, func(ctx context.Context, st *status) (err error) {
		if st.offer.digest != listed.digest && listed.reads(tool) && !st.offer.reads(tool) {
			return mcpclient.NotSent(errors.New("the tool was changed or removed while the server started; call it again"))
		}
		out, err = send(ctx, st.link.session)
		return err
	})
	if wantsLogin(err) {
		err = fmt.Errorf("%w; run %s", err, s.command("login"))
	}
	return out, err
}

// use runs a request on the server's session, within its time limit. One that
// never left, because the process had just ended, goes to the next process.
func (s *server) use(ctx context.Context, request func(context.Context, *status) error) error {
	var broken *link
	for {
		st, err := s.acquire(ctx, broken)
		if err != nil {
			return mcpclient.NotSent(err)
		}
		err = st.attempt(ctx, request)
		if broken != nil || !errors.Is(err, mcpclient.ErrNotSent) || !errors.Is(err, mcpclient.ErrClosed) {
			return err
		}
		broken = st.link
	}
}

func (st *status) attempt(caller context.Context, request func(context.Context, *status) error) error {
	defer st.link.release()
	ctx, cancel := st.settings.callLimit(caller)
	defer cancel()
	err := request(ctx, st)
	if err != nil && !answered(err) && caller.Err() == nil {
		nudge(st.link.doubted)
	}
	return err
}

// message is an error's text on one line.
func message(err error) string { return strings.ReplaceAll(rpc.Message(err), "\n", "; ") }
