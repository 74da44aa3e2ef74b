package people_test

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
)

func TestAllFirstLinksTogetherMakeOneAdministrator(t *testing.T) {
	r := start(t)
	links := []string{r.link(""), r.link("")}
	_, err := r.add("taken", member)
	r.want(err, codes.OK)
	for _, bad := range []struct {
		name, password string
		code           codes.Code
	}{{"admin", "short", codes.InvalidArgument}, {"admin", "", codes.InvalidArgument}, {"", password, codes.InvalidArgument}, {"taken", password, codes.AlreadyExists}} {
		_, err := r.redeem(links[0], bad.name, bad.password)
		r.want(err, bad.code)
	}
	counts := race(6, func(i int) error {
		_, err := r.redeem(links[i%2], fmt.Sprint("admin", i), password)
		return err
	})
	list, err := r.people().ListUsers(t.Context(), &authv1.ListUsersRequest{Caller: caller.Owner()})
	if err != nil || counts[codes.OK] != 1 || counts[codes.NotFound] != 5 || len(list.GetUsers()) != 2 || list.GetUsers()[0].GetRole() != admin {
		t.Errorf("outcomes %v, users %v, error %v", counts, list, err)
	}
}

func TestWhomALinkWithNoNameIsFor(t *testing.T) {
	r := start(t)
	first := r.link("")
	r.join("admin", admin)
	_, err := r.redeem(first, "latecomer", password)
	r.want(err, codes.NotFound)
	cookie, err := r.redeem(r.link(""), "", "")
	if r.want(err, codes.OK); r.who(cookie).GetLabel() != "admin" {
		t.Errorf("signed in as %v", r.who(cookie))
	}
	r.join("deputy", admin)
	_, err = r.people().MakeLoginLink(t.Context(), &authv1.MakeLoginLinkRequest{Caller: caller.Owner()})
	r.want(err, codes.InvalidArgument)
	if resp, err := r.people().MakeLoginLink(t.Context(), &authv1.MakeLoginLinkRequest{Caller: caller.Owner(), OnlyFirst: true}); err != nil || resp.GetLink() != nil {
		t.Errorf("got %v, %v", resp, err)
	}
}

func TestALinkWorksOnceAndNotForLong(t *testing.T) {
	r := start(t)
	cookie := r.join("lead", member)
	link := r.link("lead")
	r.verify(link, codes.Unauthenticated)
	for _, bad := range []string{"", link + "x", cookie, "first_" + link, "a.>_b"} {
		_, err := r.redeem(bad, "", password)
		r.want(err, codes.NotFound)
	}
	if counts := race(6, func(int) error { _, err := r.redeem(link, "", ""); return err }); counts[codes.OK] != 1 || counts[codes.NotFound] != 5 {
		t.Errorf("outcomes: %v", counts)
	}
	r.verify(cookie, codes.OK)

	link = r.link("lead")
	r.pass(time.Hour)
	_, err := r.redeem(link, "", "")
	r.want(err, codes.NotFound)
}

func TestALinkResetsAForgottenPassword(t *testing.T) {
	r := start(t)
	old := r.join("lead", member)
	cookie, err := r.redeem(r.link("lead"), "", "another good password")
	r.want(err, codes.OK)
	r.verify(cookie, codes.OK)
	r.verify(old, codes.Unauthenticated)
	r.signIn("lead", password, office, codes.Unauthenticated)
	r.signIn(" LEAD ", "another good password", office, codes.OK)
}
