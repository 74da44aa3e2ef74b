package people

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/auditlog"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

var errSelf = status.Error(codes.FailedPrecondition, "you cannot remove or demote yourself; another administrator can, or the command line")

func noSuchUser(name string) error {
	return status.Errorf(codes.NotFound, "there is nobody called %.80q; `parley users list` shows who there is", name)
}

func nameTaken(user *authv1.User) error {
	return status.Errorf(codes.AlreadyExists, "there is someone called %s already; choose another name", user.GetName())
}

func (s *Service) newUser(name string) *authv1.User {
	return &authv1.User{Id: newID(name), Name: name, Created: timestamppb.New(s.now())}
}

func (s *Service) AddUser(ctx context.Context, req *authv1.AddUserRequest) (*authv1.AddUserResponse, error) {
	resp, key := &authv1.AddUserResponse{User: s.newUser(req.GetName())}, keyOf(req.GetName())
	if err := cmp.Or(checkName(req.GetName()), s.grant(resp.GetUser(), req.GetRole(), req.GetAgents())); err != nil {
		return nil, err
	}
	return resp, s.edit(ctx, key, func(account *authv1.Account) (auditlog.Record, error) {
		if account.GetUser() != nil {
			return auditlog.Record{}, nameTaken(account.GetUser())
		}
		account.User = resp.GetUser()
		resp.Link = s.addLink(key, account)
		return rightsTrail(req.GetCaller(), "user.add", resp.GetUser()), nil
	})
}

// grant gives user a role and agents. An agent that they have may stay though its file has gone.
func (s *Service) grant(user *authv1.User, role callerv1.Role, agents []string) error {
	switch {
	case role != admin && role != member:
		return status.Error(codes.InvalidArgument, "the role is admin or member")
	case role == admin && len(agents) > 0:
		return status.Error(codes.InvalidArgument, "an administrator has every agent; name agents only for a member")
	}
	known := s.deps.Config.Current().Agents
	for _, name := range agents {
		if known[name] == nil && !slices.Contains(user.GetAgents(), name) {
			return status.Errorf(codes.InvalidArgument, "there is no agent %.80q; the configuration has %s",
				name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	user.Role, user.Agents = role, slices.Compact(slices.Sorted(slices.Values(agents)))
	return nil
}

func rightsTrail(by *callerv1.Caller, action string, user *authv1.User) auditlog.Record {
	r := auditlog.By(by, action, user.GetName())
	if r.Detail = "administrator"; user.GetRole() == member {
		r.Detail = "member with " + cmp.Or(strings.Join(user.GetAgents(), ", "), "no agents")
	}
	return r
}

func (s *Service) ListUsers(ctx context.Context, _ *authv1.ListUsersRequest) (*authv1.ListUsersResponse, error) {
	users, err := s.users(ctx)
	return &authv1.ListUsersResponse{Users: users}, err
}

func (s *Service) users(ctx context.Context) ([]*authv1.User, error) {
	byKey := map[string]*authv1.User{} // a row that changes meanwhile comes twice
	for row, err := range s.accounts.All(ctx, ">") {
		if err != nil {
			return nil, err
		}
		if user := row.Value.GetUser(); user != nil {
			byKey[row.Key] = user
		}
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b *authv1.User) int {
		return strings.Compare(strings.ToLower(a.GetName()), strings.ToLower(b.GetName()))
	}), nil
}

func (s *Service) administrators(ctx context.Context) ([]*authv1.User, error) {
	users, err := s.users(ctx)
	return slices.DeleteFunc(users, func(user *authv1.User) bool { return user.GetRole() != admin }), err
}

// editUser is edit for a person who must exist.
func (s *Service) editUser(ctx context.Context, name string, change func(*authv1.Account) (auditlog.Record, error)) error {
	return s.edit(ctx, keyOf(name), func(account *authv1.Account) (auditlog.Record, error) {
		if account.GetUser() == nil {
			return auditlog.Record{}, noSuchUser(name)
		}
		return change(account)
	})
}

func (s *Service) UpdateUser(ctx context.Context, req *authv1.UpdateUserRequest) (*authv1.UpdateUserResponse, error) {
	resp := &authv1.UpdateUserResponse{}
	return resp, s.editUser(ctx, req.GetName(), func(account *authv1.Account) (auditlog.Record, error) {
		user := account.GetUser()
		role, agents := cmp.Or(req.GetRole(), user.GetRole()), req.GetAgents()
		if role != admin && is(user, req.GetCaller().GetPrincipal()) {
			return auditlog.Record{}, errSelf
		}
		if !req.GetSetAgents() {
			if agents = nil; role == member {
				agents = user.GetAgents()
			}
		}
		resp.User = user
		err := s.grant(user, role, agents)
		return rightsTrail(req.GetCaller(), "user.update", user), err
	})
}

func (s *Service) RemoveUser(ctx context.Context, req *authv1.RemoveUserRequest) (*authv1.RemoveUserResponse, error) {
	return &authv1.RemoveUserResponse{}, s.editUser(ctx, req.GetName(), func(account *authv1.Account) (auditlog.Record, error) {
		user := account.GetUser()
		if is(user, req.GetCaller().GetPrincipal()) {
			return auditlog.Record{}, errSelf
		}
		account.Reset()
		return rightsTrail(req.GetCaller(), "user.remove", user), nil
	})
}
