package mcphost

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/pkg/telemetry"
	"github.com/parley-agents/parley/services/mcphost/lease"
)

// errCutShort marks a request that failed through Parley, not through the server.
var errCutShort = errors.New("the replica of mcp-host that ran it stopped, or was cut off, during the call")

// hand gives an errand to the server's holder. Opening the stream sends nothing
// of it; from then on only the holder can say that nothing was done.
func (s *server) hand(ctx context.Context, holder *lease.Peer, errand *mcphostv1.Errand, progress onProgress) (*mcphostv1.Report, error) {
	ctx, cancel := context.WithCancel(telemetry.Outgoing(ctx))
	defer cancel()
	stream, err := holder.Conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, mcphostv1.PeerService_Run_FullMethodName)
	if err != nil {
		return nil, errAway
	}
	// A failure to send shows in the first receive.
	_, _ = stream.SendMsg(&mcphostv1.RunRequest{ConfigRevision: s.deps.Config.Current().Revision, Server: s.id.ref(), Errand: errand}), stream.CloseSend()
	for {
		resp := &mcphostv1.RunResponse{}
		switch err := stream.RecvMsg(resp); {
		case err != nil && ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil && errand.GetCall() == nil: // no other errand minds being done twice
			return nil, errAway
		case err != nil:
			return nil, fmt.Errorf("%w: %s", errCutShort, message(err))
		case resp.GetProgress() != nil:
			progress(resp.GetProgress())
		default:
			return resp.GetReport(), errorOf(resp.GetFailure())
		}
	}
}

// peers serves the other replicas.
type peers struct {
	mcphostv1.UnimplementedPeerServiceServer
	fleet *fleet
}

func (p *peers) Run(req *mcphostv1.RunRequest, stream mcphostv1.PeerService_RunServer) error {
	ctx := stream.Context()
	if err := p.fleet.deps.Config.Wait(ctx, req.GetConfigRevision()); err != nil {
		return err
	}
	s, _ := p.held(req.GetServer())
	if s == nil {
		return stream.Send(&mcphostv1.RunResponse{Failure: &mcphostv1.Failure{Away: true}})
	}
	report, err := s.perform(ctx, req.GetErrand(), func(step *toolv1.Progress) {
		_ = stream.Send(&mcphostv1.RunResponse{Progress: step}) // an asker that has gone ends the call through its context
	})
	return stream.Send(&mcphostv1.RunResponse{Report: report, Failure: failureOf(err, p.fleet.deps.Secrets.Mask)})
}

// held returns nil unless this replica holds the server.
func (p *peers) held(ref *mcphostv1.ServerRef) (*server, *status) {
	if s := p.fleet.current(ref.GetProject()).find(serverID{ref.GetProject(), ref.GetName()}); s != nil {
		if st := s.current(); st.lease != nil {
			return s, st
		}
	}
	return nil, nil
}

func failureOf(err error, mask *secret.Mask) *mcphostv1.Failure {
	if err == nil {
		return nil
	}
	f := &mcphostv1.Failure{
		Text: clean(mask, message(err)), Away: errors.Is(err, errAway), NotSent: errors.Is(err, mcpclient.ErrNotSent),
		TooLarge: errors.Is(err, mcpclient.ErrTooLarge), CutShort: errors.Is(err, errCutShort),
	}
	if refusal, ok := errors.AsType[*mcpclient.Error](err); ok {
		text, _ := json.Marshal(refusal, lenient()) // it was read from JSON
		f.Refusal = mask.JSON(text)
	}
	return f
}

// handedBack is an error from another replica, with the marks that it had there.
type handedBack struct {
	text  string
	marks []error
}

func (e *handedBack) Error() string   { return e.text }
func (e *handedBack) Unwrap() []error { return e.marks }

func errorOf(f *mcphostv1.Failure) error {
	if f == nil {
		return nil
	}
	e, refusal := &handedBack{text: f.GetText()}, &mcpclient.Error{}
	mark := func(applies bool, err error) {
		if applies {
			e.marks = append(e.marks, err)
		}
	}
	mark(f.GetAway(), errAway)
	mark(f.GetNotSent(), mcpclient.ErrNotSent)
	mark(f.GetTooLarge(), mcpclient.ErrTooLarge)
	mark(f.GetCutShort(), errCutShort)
	mark(json.Unmarshal(f.GetRefusal(), refusal, lenient()) == nil, refusal)
	return e
}
