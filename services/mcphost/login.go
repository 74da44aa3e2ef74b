package mcphost

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	"github.com/parley-agents/parley/pkg/mcpoauth"
)

func (a *admin) BeginLogin(ctx context.Context, req *mcphostv1.BeginLoginRequest) (*mcphostv1.BeginLoginResponse, error) {
	resp := &mcphostv1.BeginLoginResponse{}
	_, err := a.signInStep(ctx, req, "mcp.authorize", func(c *mcpoauth.Client) (err error) {
		resp.Url, err = c.Begin(ctx, req.GetRedirectUrl())
		return err
	})
	return resp, err
}

func (a *admin) FinishLogin(ctx context.Context, req *mcphostv1.FinishLoginRequest) (*mcphostv1.FinishLoginResponse, error) {
	s, err := a.signInStep(ctx, req, "mcp.login", func(c *mcpoauth.Client) error { return c.Finish(ctx, req.GetRedirectedTo()) })
	if err != nil {
		return nil, err
	}
	server, err := s.startOver(ctx)
	return &mcphostv1.FinishLoginResponse{Server: server}, err
}

func (a *admin) Logout(ctx context.Context, req *mcphostv1.LogoutRequest) (*mcphostv1.LogoutResponse, error) {
	s, err := a.signInStep(ctx, req, "mcp.logout", func(c *mcpoauth.Client) error { return c.Logout(ctx) })
	if err != nil {
		return nil, err
	}
	_, err = s.startOver(ctx)
	return &mcphostv1.LogoutResponse{}, err
}

// signInRequest is a person's request about one server's sign-in.
type signInRequest interface {
	serverRequest
	GetCaller() *callerv1.Caller
}

// signInStep takes one step of a server's sign-in once it is audited. A failure is audited too.
func (a *admin) signInStep(ctx context.Context, req signInRequest, action string, step func(*mcpoauth.Client) error) (*server, error) {
	s, err := a.find(req)
	if err != nil {
		return nil, err
	}
	record := auditlog.By(req.GetCaller(), action, s.id.name)
	if err := a.audit.Write(ctx, record); err != nil {
		return nil, err
	}
	if err = s.withSignIn(ctx, req.GetCaller().GetPrincipal(), step); err == nil {
		return s, nil
	}
	record.Outcome, record.Detail = "failed", clean(a.mask, message(err))
	a.audit.Note(record)
	if errors.Is(err, mcpoauth.ErrWrongRedirect) {
		return nil, grpcstatus.Error(codes.InvalidArgument, record.Detail)
	}
	return nil, grpcstatus.Errorf(codes.FailedPrecondition, "%s: %s", s.id.name, record.Detail)
}

func (s *server) withSignIn(ctx context.Context, person string, step func(*mcpoauth.Client) error) error {
	settings := s.current().settings
	if settings.URL == "" {
		return errors.New(`it is a local command, and only a server with a "url" is signed in to; give it its key in "env"`)
	}
	entry, err := settings.expand(ctx, s.deps.Secrets)
	if err != nil {
		return err
	}
	client, err := s.signInFor(entry, person)
	if err != nil {
		return err
	}
	defer client.CloseIdleConnections()
	return step(client)
}
