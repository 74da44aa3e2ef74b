package mcphost

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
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
	if serverOf(req).name == "" {
		return p.callBuiltIn(req, stream)
	}
	report, err := p.callServer(req, stream)
	return p.conclude(req, stream, report, err)
}

func (p *provider) callServer(req *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer) (*mcphostv1.Report, error) {
	id := serverOf(req)
	s := p.fleet.current(id.project).find(id)
	if s == nil {
		return nil, mcpclient.NotSent(errUnconfigured)
	}
	return s.send(req, stream)
}

// send makes a call of the server, wherever it runs.
func (s *server) send(req *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer) (*mcphostv1.Report, error) {
	return s.do(stream.Context(), &mcphostv1.Errand{Kind: &mcphostv1.Errand_Call{Call: req}}, func(step *toolv1.Progress) {
		// A caller that has gone ends the call through its context.
		_ = stream.Send(&toolv1.CallResponse{Event: &toolv1.CallResponse_Progress{Progress: step}})
	})
}

// conclude sends a server's outcome, or says whether the call may have run.
func (p *provider) conclude(req *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer, report *mcphostv1.Report, err error) error {
	switch {
	case err == nil && report.GetQuestion() != nil:
		return stream.Send(&toolv1.CallResponse{Event: &toolv1.CallResponse_Question{Question: report.GetQuestion()}})
	case err == nil:
		return sendResult(stream, report.GetResult())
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
	case errors.Is(err, errCutShort):
		return grpcstatus.Error(codes.Unavailable, text)
	}
	return grpcstatus.Error(codes.Aborted, text)
}

func sendResult(stream toolv1.ToolProviderService_CallServer, result *toolv1.Result) error {
	return stream.Send(&toolv1.CallResponse{Event: &toolv1.CallResponse_Result{Result: result}})
}

// call refuses a tool that passed the gate as a read, on a remembered list,
// and that the server no longer calls one now that it has started.
func (s *server) call(ctx context.Context, req *toolv1.CallRequest, progress onProgress) (*mcphostv1.Report, error) {
	mask, tool, listed := s.deps.Secrets.Mask, req.GetRef().GetTool(), s.current().offer
	report := func(step mcpclient.Progress) {
		progress(&toolv1.Progress{Progress: step.Progress, Total: step.Total, Message: clean(mask, step.Message), Log: mask.JSON([]byte(step.Log))})
	}
	var out mcpclient.Outcome
	err := s.use(ctx, func(ctx context.Context, st *status) (err error) {
		switch {
		case st.offer.digest != listed.digest && listed.reads(tool) && !st.offer.reads(tool):
			return mcpclient.NotSent(errors.New("the tool was changed or removed while the server started; call it again"))
		case req.GetRelay() != nil:
			out, err = st.link.session.Relay(ctx, relayOf(req, report))
		default:
			out, err = st.link.session.Call(ctx, callOf(req, report))
		}
		return err
	})
	switch {
	case wantsLogin(err):
		return nil, fmt.Errorf("%w; run %s", err, s.command("login"))
	case err != nil:
		return nil, err
	case out.Question != nil:
		return &mcphostv1.Report{Question: &toolv1.Question{Request: mask.JSON(out.Question.Request), State: mask.JSON(out.Question.State)}}, nil
	}
	return &mcphostv1.Report{Result: &toolv1.Result{Json: mask.JSON(out.Result), IsError: out.IsError}}, nil
}

func callOf(req *toolv1.CallRequest, report func(mcpclient.Progress)) mcpclient.Call {
	call := mcpclient.Call{Tool: req.GetRef().GetTool(), Arguments: req.GetArguments(), Progress: report}
	if req.GetAttended() {
		call.Person = req.GetCaller().GetPrincipal()
	}
	if answer := req.GetAnswer(); answer != nil {
		call.Answer = &mcpclient.Answer{Response: answer.GetResponse(), State: answer.GetState()}
	}
	return call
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
	if err != nil && st.lease.Lost() {
		return fmt.Errorf("%w: %w", errCutShort, err)
	}
	return err
}

// message is an error's text on one line.
func message(err error) string { return strings.ReplaceAll(rpc.Message(err), "\n", "; ") }
