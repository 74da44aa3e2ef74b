package people

import (
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/digest"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

const (
	admin  = callerv1.Role_ROLE_ADMIN
	member = callerv1.Role_ROLE_MEMBER

	idRandomLength = 12
)

// A name is ASCII, so that no two look alike, and has no colon, so that none
// reads as "mcp:<label>" or "agent:<name>" in the audit trail.
var validName = regexp.MustCompile(`^[A-Za-z0-9][\w.@+-]{0,63}$`)

var errRemoved = status.Error(codes.Unauthenticated, "this person was removed")

func checkName(name string) error {
	if !validName.MatchString(name) {
		return status.Errorf(codes.InvalidArgument,
			"the name %.80q will not do: use up to 64 of A-Z, a-z, 0-9 and . _ - + @, starting with a letter or digit", name)
	}
	if slices.Contains([]string{caller.Owner().GetLabel(), caller.Schedule("").GetLabel()}, strings.ToLower(name)) {
		return status.Errorf(codes.InvalidArgument, "the name %q has a meaning of its own in the audit trail; choose another", name)
	}
	return nil
}

func keyOf(name string) string { return digest.Of(strings.ToLower(name)) }

// An id is "<name>.<random>". The name finds the row, and the rest tells a
// person from an earlier one of that name.
func newID(name string) string { return strings.ToLower(name + "." + rand.Text()[:idRandomLength]) }

func keyOfPrincipal(principal string) string {
	id := strings.TrimPrefix(principal, caller.UserPrefix)
	return keyOf(id[:max(0, strings.LastIndexByte(id, '.'))])
}

func is(user *authv1.User, principal string) bool {
	return user != nil && principal == caller.UserPrefix+user.GetId()
}

func callerOf(user *authv1.User) *callerv1.Caller {
	who := &callerv1.Caller{
		Kind: callerv1.Kind_KIND_PERSON, Principal: caller.UserPrefix + user.GetId(), Label: user.GetName(), Role: user.GetRole(), Door: "dashboard",
	}
	if user.GetRole() != admin {
		who.Reach = &callerv1.Reach{Agents: user.GetAgents()}
	}
	return who
}

// RecheckPerson fails with UNAUTHENTICATED once a person is removed, or no
// longer has the agent or the role that req names.
func (s *Service) RecheckPerson(ctx context.Context, req *authv1.RecheckRequest) error {
	account, err := s.account(ctx, keyOfPrincipal(req.GetPrincipal()))
	switch user := account.GetUser(); {
	case err != nil:
		return err
	case !is(user, req.GetPrincipal()):
		return errRemoved
	case req.GetAdmin() && user.GetRole() != admin:
		return status.Errorf(codes.Unauthenticated, "%s is no longer an administrator", user.GetName())
	case req.GetAgent() != "" && !caller.MayUse(callerOf(user), req.GetAgent()):
		return status.Errorf(codes.Unauthenticated, "%s no longer has the agent %s", user.GetName(), req.GetAgent())
	}
	return nil
}
