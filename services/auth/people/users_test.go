package people_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

func (r *rig) update(by *callerv1.Caller, name string, role callerv1.Role, agents []string) error {
	_, err := r.people().UpdateUser(r.t.Context(), &authv1.UpdateUserRequest{Caller: by, Name: name, Role: role, Agents: agents, SetAgents: agents != nil})
	return err
}

func (r *rig) remove(by *callerv1.Caller, name string) error {
	_, err := r.people().RemoveUser(r.t.Context(), &authv1.RemoveUserRequest{Caller: by, Name: name})
	return err
}

func (r *rig) recheck(who *callerv1.Caller, agent string, asAdmin bool) error {
	return r.service.RecheckPerson(r.t.Context(), &authv1.RecheckRequest{Principal: who.GetPrincipal(), Agent: agent, Admin: asAdmin})
}

func TestBadPeopleAreRefused(t *testing.T) {
	r := start(t)
	for _, name := range []string{"", " ", "two words", "mcp:partner", "Owner", "schedule", "\u0430dmin", "-x", "a\n", strings.Repeat("a", 65)} {
		_, err := r.add(name, admin)
		r.want(err, codes.InvalidArgument)
	}
	for role, agent := range map[callerv1.Role]string{0: "support", admin: "support", member: "nobody"} {
		_, err := r.add("lead", role, agent)
		r.want(err, codes.InvalidArgument)
	}
	counts := race(6, func(i int) error {
		_, err := r.add([]string{"lead", "LEAD"}[i%2], member)
		return err
	})
	if counts[codes.OK] != 1 || counts[codes.AlreadyExists] != 5 {
		t.Errorf("adding one name six times: %v", counts)
	}
	r.want(r.update(caller.Owner(), "nobody", admin, nil), codes.NotFound)
	r.want(r.remove(caller.Owner(), "nobody"), codes.NotFound)
}

func TestRightsChangeAtOnce(t *testing.T) {
	r := start(t)
	cookie := r.join("lead@example.com", admin)
	was := r.who(cookie)
	r.want(r.recheck(was, "assistant", true), codes.OK)
	r.want(r.update(was, was.GetLabel(), member, nil), codes.FailedPrecondition)
	r.want(r.remove(was, was.GetLabel()), codes.FailedPrecondition)

	r.want(r.update(caller.Owner(), was.GetLabel(), member, []string{"support"}), codes.OK)
	now := r.who(cookie)
	if !caller.MayUse(now, "support") || caller.MayUse(now, "assistant") || now.GetPrincipal() != was.GetPrincipal() {
		t.Errorf("after the demotion: %v", now)
	}
	r.want(r.update(now, was.GetLabel(), admin, nil), codes.PermissionDenied)
	r.want(r.recheck(was, "support", false), codes.OK)
	r.want(r.recheck(was, "support", true), codes.Unauthenticated)
	r.want(r.recheck(was, "assistant", false), codes.Unauthenticated)

	r.want(r.update(caller.Owner(), was.GetLabel(), member, nil), codes.OK)
	r.want(r.recheck(was, "support", false), codes.OK)
	r.want(r.update(caller.Owner(), was.GetLabel(), 0, []string{}), codes.OK)
	r.want(r.recheck(was, "support", false), codes.Unauthenticated)
	if records := r.Audited("user.update"); len(records) != 3 || records[0].Detail != "member with support" {
		t.Errorf("records = %+v", records)
	}
}

func TestANameAddedAgainInheritsNothing(t *testing.T) {
	r := start(t)
	cookie := r.join("lead", member, "support")
	old, link := r.who(cookie), r.link("lead")
	r.want(r.remove(caller.Owner(), "Lead"), codes.OK)
	r.verify(cookie, codes.Unauthenticated)
	r.signIn("lead", password, office, codes.Unauthenticated)

	if r.who(r.join("lead", member, "support")).GetPrincipal() == old.GetPrincipal() {
		t.Error("the principal is the same")
	}
	r.verify(cookie, codes.Unauthenticated)
	r.want(r.recheck(old, "", false), codes.Unauthenticated)
	_, err := r.redeem(link, "", password)
	r.want(err, codes.NotFound)
	_, err = r.people().ListSessions(t.Context(), &authv1.ListSessionsRequest{Caller: old})
	r.want(err, codes.Unauthenticated)
}
