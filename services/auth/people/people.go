// Package people keeps the administrators and members, and their sign-ins.
//
// All that belongs to a person is one row: role, password, sessions and login
// links. So each change is one compare-and-swap, a link is spent once, and what
// a removal or a new password ends has ended on every replica when it returns.
package people

import (
	"context"
	"errors"
	"time"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/service"
)

// Service implements PeopleService.
type Service struct {
	authv1.UnimplementedPeopleServiceServer
	deps     service.Deps
	accounts *bus.Table[authv1.Account, *authv1.Account]
	throttle throttle
	hasher   hasher
	now      func() time.Time
}

// New returns the service.
func New(deps service.Deps) *Service {
	s := &Service{
		deps: deps, accounts: bus.NewTable[authv1.Account](deps.Bus, "people"),
		throttle: newThrottle(deps.Bus), hasher: newHasher(), now: time.Now,
	}
	authv1.RegisterPeopleServiceServer(deps.RPC, s)
	return s
}

// Ensure creates the tables.
func (s *Service) Ensure(ctx context.Context) error {
	return errors.Join(s.accounts.Ensure(ctx), s.throttle.table.Ensure(ctx))
}

// account returns nil for a key that has no row.
func (s *Service) account(ctx context.Context, key string) (*authv1.Account, error) {
	row, err := s.accounts.Get(ctx, key)
	return row.Value, err
}

// edit stores what change makes of a row, once the record that it returns is in
// the audit trail. An empty account stands for an absent row on both sides.
// change runs again if another writer came first.
func (s *Service) edit(ctx context.Context, key string, change func(*authv1.Account) (auditlog.Record, error)) error {
	audited := false
	_, err := s.accounts.Update(ctx, key, func(account *authv1.Account) (*authv1.Account, error) {
		if account == nil {
			account = &authv1.Account{}
		}
		record, err := change(account)
		if err == nil && !audited {
			audited, err = true, s.deps.Audit.Write(ctx, record)
		}
		if account.GetUser() == nil && len(account.GetLinks()) == 0 {
			return nil, err
		}
		return account, err
	})
	return err
}
