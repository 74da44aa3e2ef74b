package people

import (
	"context"
	"errors"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
)

var (
	errWrong        = status.Error(codes.Unauthenticated, "the name or the password is wrong")
	errWrongCurrent = status.Error(codes.InvalidArgument, "the current password is wrong")
)

func (s *Service) SignIn(ctx context.Context, req *authv1.SignInRequest) (*authv1.SignInResponse, error) {
	key, from := keyOf(strings.TrimSpace(req.GetName())), req.GetBrowser()
	account, err := s.account(ctx, key)
	if err != nil {
		return nil, err
	}
	err = s.prove(ctx, account, req.GetPassword(), signInCounters(key, account, from.GetAddress())...)
	if errors.Is(err, errWrong) {
		// A name that is nobody's is left out, since it may be a password typed in the wrong field.
		s.deps.Audit.Note(auditlog.Record{Action: "user.signin", Target: account.GetUser().GetName(), Outcome: "refused", Detail: "from " + from.GetAddress()})
	}
	if err != nil {
		return nil, err
	}
	resp := &authv1.SignInResponse{}
	return resp, s.edit(ctx, key, func(now *authv1.Account) (record auditlog.Record, err error) {
		if now.GetPasswordHash() != account.GetPasswordHash() {
			return record, errWrong
		}
		resp.Cookie, record = s.openSession(now, from, "by password")
		return record, nil
	})
}

// prove fails with errWrong unless password is the account's. The attempt is
// counted first, so that guesses made side by side are counted too.
func (s *Service) prove(ctx context.Context, account *authv1.Account, password string, counters ...counter) error {
	for _, c := range counters {
		if err := s.throttle.charge(ctx, c, s.now()); err != nil {
			return err
		}
	}
	err := s.hasher.verify(ctx, account.GetPasswordHash(), password)
	if errors.Is(err, errWrong) {
		return err
	}
	for _, c := range counters {
		if err := s.throttle.refund(ctx, c); err != nil {
			s.deps.Log.Warn("a sign-in stays counted as a failure", "error", err)
		}
	}
	return err
}

func (s *Service) ChangePassword(ctx context.Context, req *authv1.ChangePasswordRequest) (*authv1.ChangePasswordResponse, error) {
	if err := checkPassword(req.GetPassword()); err != nil {
		return nil, err
	}
	own := subject{by: req.GetCaller()}
	account, err := s.proveOwn(ctx, own, req.GetCurrent())
	if err != nil {
		return nil, err
	}
	hash, err := s.hasher.hash(ctx, req.GetPassword())
	if err != nil {
		return nil, err
	}
	return &authv1.ChangePasswordResponse{}, s.edit(ctx, own.key(), func(now *authv1.Account) (auditlog.Record, error) {
		if now.GetPasswordHash() != account.GetPasswordHash() {
			return auditlog.Record{}, errWrongCurrent
		}
		setPassword(now, hash, req.GetKeepSession())
		return auditlog.By(req.GetCaller(), "user.password", now.GetUser().GetName()), nil
	})
}

// proveOwn keeps someone who holds only a cookie from guessing the password.
func (s *Service) proveOwn(ctx context.Context, own subject, password string) (*authv1.Account, error) {
	account, err := s.account(ctx, own.key())
	if err == nil {
		err = own.check(account)
	}
	if err == nil {
		err = s.prove(ctx, account, password, accountCounter(own.key(), "change"))
	}
	if errors.Is(err, errWrong) {
		err = errWrongCurrent
	}
	return account, err
}

// setPassword ends every way in but the new password and one session.
func setPassword(account *authv1.Account, hash, keepSession string) {
	account.PasswordHash, account.Links = hash, nil
	account.Sessions = slices.DeleteFunc(account.GetSessions(), func(p *authv1.Pass) bool { return p.GetSession().GetId() != keepSession })
}
