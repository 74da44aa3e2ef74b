package people

import (
	"cmp"
	"context"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
)

const (
	linkLife  = time.Hour
	mostLinks = 10
	// firstKey is the row of the links that create the first administrator.
	firstKey = "first"
)

var errNoLink = status.Error(codes.NotFound, "this link was used or has expired; `parley users login-link` prints another")

func (s *Service) addLink(key string, account *authv1.Account) *authv1.LoginLink {
	var secret string
	account.Links, secret = passKind{linkLife, mostLinks}.issue(account.GetLinks(), key, s.now())
	return &authv1.LoginLink{Path: "/welcome/" + secret, Expires: account.GetLinks()[0].GetSession().GetExpires(), Name: account.GetUser().GetName()}
}

func (s *Service) MakeLoginLink(ctx context.Context, req *authv1.MakeLoginLinkRequest) (*authv1.MakeLoginLinkResponse, error) {
	resp := &authv1.MakeLoginLinkResponse{}
	key, err := s.linkRow(ctx, req)
	if err != nil || key != firstKey && req.GetOnlyFirst() {
		return resp, err
	}
	return resp, s.edit(ctx, key, func(account *authv1.Account) (auditlog.Record, error) {
		if account.GetUser() == nil && key != firstKey {
			return auditlog.Record{}, noSuchUser(req.GetName())
		}
		resp.Link = s.addLink(key, account)
		return auditlog.By(req.GetCaller(), "user.link", cmp.Or(resp.GetLink().GetName(), "the first administrator")), nil
	})
}

// linkRow returns the key of the row that a new link belongs in.
func (s *Service) linkRow(ctx context.Context, req *authv1.MakeLoginLinkRequest) (string, error) {
	if req.GetName() != "" {
		return keyOf(req.GetName()), nil
	}
	switch admins, err := s.administrators(ctx); {
	case len(admins) == 0:
		return firstKey, err
	case len(admins) == 1 || req.GetOnlyFirst():
		return keyOf(admins[0].GetName()), nil
	}
	return "", status.Error(codes.InvalidArgument, "there are several administrators, so say whom the link is for; `parley users list` shows them")
}

// linked returns the row that a good link belongs to.
func (s *Service) linked(ctx context.Context, secret string) (*authv1.Account, error) {
	account, err := s.account(ctx, keyOfSecret(secret))
	if err != nil {
		return nil, err
	}
	if findPass(account.GetLinks(), secret, s.now()) == nil {
		return nil, errNoLink
	}
	if account.GetUser() != nil {
		return account, nil
	}
	admins, err := s.administrators(ctx)
	if len(admins) > 0 {
		err = errNoLink
	}
	return account, err
}

func (s *Service) ReadLoginLink(ctx context.Context, req *authv1.ReadLoginLinkRequest) (*authv1.ReadLoginLinkResponse, error) {
	account, err := s.linked(ctx, req.GetSecret())
	if err != nil {
		return nil, err
	}
	return &authv1.ReadLoginLinkResponse{Name: account.GetUser().GetName(), HasPassword: account.GetPasswordHash() != ""}, nil
}

func (s *Service) RedeemLoginLink(ctx context.Context, req *authv1.RedeemLoginLinkRequest) (*authv1.RedeemLoginLinkResponse, error) {
	account, err := s.linked(ctx, req.GetSecret())
	if err != nil {
		return nil, err
	}
	var hash string
	if req.GetPassword() != "" || account.GetPasswordHash() == "" {
		if err = checkPassword(req.GetPassword()); err == nil {
			hash, err = s.hasher.hash(ctx, req.GetPassword())
		}
	}
	switch {
	case err != nil:
		return nil, err
	case account.GetUser() == nil:
		return s.createFirst(ctx, req, hash)
	default:
		return s.admit(ctx, req, hash)
	}
}

// spend ends all of a row's links, if secret opens one.
func (s *Service) spend(account *authv1.Account, secret string) error {
	if findPass(account.GetLinks(), secret, s.now()) == nil {
		return errNoLink
	}
	account.Links = nil
	return nil
}

// admit signs in the person whose link it is. An empty hash keeps their password.
func (s *Service) admit(ctx context.Context, req *authv1.RedeemLoginLinkRequest, hash string) (*authv1.RedeemLoginLinkResponse, error) {
	resp := &authv1.RedeemLoginLinkResponse{}
	return resp, s.edit(ctx, keyOfSecret(req.GetSecret()), func(account *authv1.Account) (record auditlog.Record, err error) {
		if err := s.spend(account, req.GetSecret()); err != nil {
			return record, err
		}
		how := "by login link"
		if hash != "" {
			setPassword(account, hash, "")
			how += ", with a new password"
		}
		resp.Cookie, record = s.openSession(account, req.GetBrowser(), how)
		return record, nil
	})
}

// createFirst spends the links before it adds anyone, so that all of them
// together make one administrator.
func (s *Service) createFirst(ctx context.Context, req *authv1.RedeemLoginLinkRequest, hash string) (*authv1.RedeemLoginLinkResponse, error) {
	name := strings.TrimSpace(req.GetName())
	taken, err := s.account(ctx, keyOf(name))
	if taken != nil {
		err = nameTaken(taken.GetUser())
	}
	if err = cmp.Or(checkName(name), err); err != nil {
		return nil, err
	}
	user, resp := s.newUser(name), &authv1.RedeemLoginLinkResponse{}
	user.Role = admin
	err = s.edit(ctx, firstKey, func(links *authv1.Account) (auditlog.Record, error) {
		return rightsTrail(callerOf(user), "user.add", user), s.spend(links, req.GetSecret())
	})
	if err != nil {
		return nil, err
	}
	return resp, s.edit(ctx, keyOf(name), func(account *authv1.Account) (record auditlog.Record, err error) {
		if account.GetUser() != nil {
			return record, nameTaken(account.GetUser())
		}
		account.User, account.PasswordHash = user, hash
		resp.Cookie, record = s.openSession(account, req.GetBrowser(), "as the first administrator")
		return record, nil
	})
}
