package people

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

const (
	sessionLife  = 30 * 24 * time.Hour
	mostSessions = 50
	mostNetworks = 10
)

var errSignedOut = status.Error(codes.Unauthenticated, "the sign-in has ended; sign in again")

// openSession adds a session to account, and returns its cookie and its audit record.
func (s *Service) openSession(account *authv1.Account, from *authv1.Browser, how string) (*authv1.Cookie, auditlog.Record) {
	user, cookie := account.GetUser(), &authv1.Cookie{}
	account.Sessions, cookie.Value = passKind{sessionLife, mostSessions}.issue(account.GetSessions(), keyOf(user.GetName()), s.now())
	session := account.GetSessions()[0].GetSession()
	session.Id = strings.ToLower(rand.Text()[:idRandomLength])
	session.Browser = &authv1.Browser{Address: from.GetAddress(), UserAgent: fmt.Sprintf("%.200s", from.GetUserAgent())}
	user.LastSignIn, cookie.Expires = session.GetCreated(), session.GetExpires()

	network := networkOf(from.GetAddress())
	others := slices.DeleteFunc(account.GetNetworks(), func(known string) bool { return known == network })
	account.Networks = append([]string{network}, others[:min(len(others), mostNetworks-1)]...)

	record := auditlog.By(callerOf(user), "user.signin", user.GetName())
	record.Outcome, record.Detail = "ok", how+", from "+from.GetAddress()
	return cookie, record
}

func (s *Service) VerifySession(ctx context.Context, req *authv1.VerifySessionRequest) (*authv1.VerifySessionResponse, error) {
	account, err := s.account(ctx, keyOfSecret(req.GetCookie()))
	if err != nil {
		return nil, err
	}
	pass := findPass(account.GetSessions(), req.GetCookie(), s.now())
	if pass == nil {
		return nil, errSignedOut
	}
	return &authv1.VerifySessionResponse{Caller: callerOf(account.GetUser()), SessionId: pass.GetSession().GetId()}, nil
}

func (s *Service) SignOut(ctx context.Context, req *authv1.SignOutRequest) (*authv1.SignOutResponse, error) {
	live, err := s.VerifySession(ctx, &authv1.VerifySessionRequest{Cookie: req.GetCookie()})
	if err == nil {
		_, err = s.RevokeSession(ctx, &authv1.RevokeSessionRequest{Caller: live.GetCaller(), Id: live.GetSessionId()})
	}
	if code := status.Code(err); code == codes.Unauthenticated || code == codes.NotFound {
		err = nil
	}
	return &authv1.SignOutResponse{}, err
}

// subject is whose sessions a request is about: a named person's, or the caller's own.
type subject struct {
	by   *callerv1.Caller
	name string
}

func (j subject) key() string {
	if j.name == "" {
		return keyOfPrincipal(j.by.GetPrincipal())
	}
	return keyOf(j.name)
}

func (j subject) check(account *authv1.Account) error {
	switch {
	case is(account.GetUser(), j.by.GetPrincipal()):
		return nil
	case j.name == "":
		return errRemoved
	case !caller.IsAdmin(j.by):
		return status.Error(codes.PermissionDenied, "only an administrator sees or ends someone else's sign-ins")
	case account.GetUser() == nil:
		return noSuchUser(j.name)
	}
	return nil
}

func (s *Service) ListSessions(ctx context.Context, req *authv1.ListSessionsRequest) (*authv1.ListSessionsResponse, error) {
	whose := subject{req.GetCaller(), req.GetName()}
	account, err := s.account(ctx, whose.key())
	if err == nil {
		err = whose.check(account)
	}
	if err != nil {
		return nil, err
	}
	resp := &authv1.ListSessionsResponse{}
	for _, pass := range unexpired(account.GetSessions(), s.now()) {
		resp.Sessions = append(resp.Sessions, pass.GetSession())
	}
	return resp, nil
}

func (s *Service) RevokeSession(ctx context.Context, req *authv1.RevokeSessionRequest) (*authv1.RevokeSessionResponse, error) {
	whose := subject{req.GetCaller(), req.GetName()}
	ends := func(p *authv1.Pass) bool { return req.GetAll() || p.GetSession().GetId() == req.GetId() }
	return &authv1.RevokeSessionResponse{}, s.edit(ctx, whose.key(), func(account *authv1.Account) (auditlog.Record, error) {
		record := auditlog.By(req.GetCaller(), "user.signout", account.GetUser().GetName())
		if err := whose.check(account); err != nil {
			return record, err
		}
		if req.GetAll() {
			record.Detail, account.Links = "everywhere", nil
		} else if !slices.ContainsFunc(account.GetSessions(), ends) {
			return record, status.Error(codes.NotFound, "this sign-in has already ended")
		}
		account.Sessions = slices.DeleteFunc(account.GetSessions(), ends)
		return record, nil
	})
}
