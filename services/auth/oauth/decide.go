package oauth

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/endpoint"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

var (
	errNoRequest = status.Error(codes.NotFound, "this request to sign in has ended, or another browser began it; if the application is not connected, start again from there")
	errDecided   = status.Error(codes.FailedPrecondition, "this request to sign in is decided already")
)

func (s *Server) ListConsents(ctx context.Context, _ *authv1.ListConsentsRequest) (*authv1.ListConsentsResponse, error) {
	if !oauthwire.Served(s.deps.Config.Current()) {
		return &authv1.ListConsentsResponse{}, nil
	}
	all, err := s.consents.waiting(ctx)
	return &authv1.ListConsentsResponse{Consents: all}, err
}

func (s *Server) GetConsent(ctx context.Context, req *authv1.GetConsentRequest) (*authv1.GetConsentResponse, error) {
	cfg, admin, find := s.deps.Config.Current(), caller.IsAdmin(req.GetCaller()), s.consents.get
	if admin {
		find = s.consents.find
	}
	row, err := find(ctx, req.GetId())
	if err != nil {
		return nil, err
	}
	resp := &authv1.GetConsentResponse{Consent: row.Value.GetConsent(), SameBrowser: tokenstore.Matches(row.Value.GetBrowser(), req.GetBrowser())}
	if row.Value == nil || !oauthwire.Served(cfg) || !admin && !resp.GetSameBrowser() {
		return nil, errNoRequest
	}
	if admin {
		resp.Offered = offered(cfg, resp.GetConsent().GetResource())
	}
	return resp, nil
}

// offered is what a token that is bound to resource could reach.
func offered(cfg *config.Config, resource string) *callerv1.Reach {
	reach := &callerv1.Reach{AllAgents: oauthwire.AgentOf(resource) == ""}
	overMCP := oauthwire.Covers(resource, endpoint.MCPPath)
	for _, name := range slices.Sorted(maps.Keys(cfg.Agents)) {
		if overMCP && cfg.Published("mcp", name) != nil || oauthwire.Covers(resource, endpoint.A2APrefix+name) && cfg.Published("a2a", name) != nil {
			reach.Agents = append(reach.Agents, name)
		}
	}
	if overMCP {
		reach.Servers = cfg.Republished("mcp", slices.Sorted(maps.Keys(cfg.Servers)))
	}
	return reach
}

func (s *Server) DecideConsent(ctx context.Context, req *authv1.DecideConsentRequest) (*authv1.DecideConsentResponse, error) {
	row, err := s.consents.find(ctx, req.GetId())
	switch {
	case err != nil:
		return nil, err
	case row.Value == nil:
		return nil, errNoRequest
	case row.Value.GetConsent().GetState() != waiting:
		return nil, errDecided
	case req.GetAllow():
		err = s.allow(ctx, req.GetCaller(), row.Value, req.GetReach())
	default:
		row.Value.Consent.State = declined
		err = s.recordDecision(ctx, req.GetCaller(), "consent.decline", row.Value)
	}
	if err == nil {
		err = s.consents.store(ctx, row)
	}
	if errors.Is(err, bus.ErrConflict) {
		err = errDecided
	}
	return &authv1.DecideConsentResponse{Consent: row.Value.GetConsent()}, err
}

// allow keeps the request's client, and notes the decision in request.
func (s *Server) allow(ctx context.Context, by *callerv1.Caller, request *authv1.StoredConsent, reach *callerv1.Reach) (err error) {
	c := request.GetConsent()
	if request.Granted, err = granted(reach, offered(s.deps.Config.Current(), c.GetResource())); err != nil {
		return err
	}
	client := &authv1.StoredClient{Client: c.GetClient()}
	if id := c.GetClient().GetId(); !isDocument(id) {
		if client, err = s.clients.get(ctx, id); err != nil || client == nil {
			return cmp.Or(err, errNoRequest)
		}
	}
	if err := s.recordDecision(ctx, by, "consent.allow", request); err != nil {
		return err
	}
	c.State = allowed
	return s.clients.admit(ctx, client)
}

// granted is reach in its shortest form, if all of it is on offer.
func granted(reach, offer *callerv1.Reach) (*callerv1.Reach, error) {
	scopes, offers := oauthwire.Scopes(reach), oauthwire.Scopes(offer)
	if len(scopes) == 0 {
		return nil, status.Error(codes.InvalidArgument, "choose at least one agent or server to grant, or decline")
	}
	for _, scope := range scopes {
		if !slices.Contains(offers, scope) {
			return nil, status.Errorf(codes.InvalidArgument, "%.80q is not published where this application asks; there is %s",
				scope, cmp.Or(strings.Join(offers, ", "), "nothing"))
		}
	}
	if reach = oauthwire.Reach(scopes); reach.GetAllAgents() {
		reach.Agents = nil
	}
	return reach, nil
}

func (s *Server) recordDecision(ctx context.Context, by *callerv1.Caller, action string, request *authv1.StoredConsent) error {
	c := request.GetConsent()
	r := auditlog.By(by, action, c.GetId())
	r.Detail = "the answer goes to " + c.GetRedirectUri()
	r.Arguments = tokenstore.Terms(&authv1.Token{
		Label: tokenstore.Label(c.GetClient().GetName(), c.GetId()), ClientId: c.GetClient().GetId(),
		Reach: request.GetGranted(), Resource: c.GetResource(), Expires: c.GetExpires(),
	})
	return s.deps.Audit.Write(ctx, r)
}
