package people_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service/servicetest"
)

// guess is too short to be anyone's password, so it costs a test no hash.
const guess = "guess"

func TestStrangersAreThrottledAndLockNobodyOut(t *testing.T) {
	r := start(t)
	r.join("admin", admin)
	for _, name := range []string{"admin", "nobody"} {
		counts := race(12, func(i int) error {
			_, err := r.people().SignIn(t.Context(), &authv1.SignInRequest{Name: name, Password: guess, Browser: &authv1.Browser{Address: fmt.Sprint("198.51.100.", i)}})
			return err
		})
		if counts[codes.Unauthenticated] != 5 || counts[codes.ResourceExhausted] != 7 {
			t.Errorf("guesses at %s from twelve addresses: %v", name, counts)
		}
	}
	r.signIn("admin", password, "203.0.113.1", codes.ResourceExhausted)
	r.signIn("admin", password, office, codes.OK)
	_, err := r.redeem(r.link("admin"), "", "")
	r.want(err, codes.OK)
	r.pass(time.Minute)
	r.signIn("admin", password, "203.0.113.1", codes.OK)
}

func TestOnlyFailuresCount(t *testing.T) {
	r := start(t)
	r.join("admin", admin)
	for range 4 {
		r.signIn("admin", guess, office, codes.Unauthenticated)
	}
	r.signIn("admin", password, office, codes.OK)
	r.signIn("admin", password, office, codes.OK)
	r.signIn("admin", password+"x", office, codes.Unauthenticated)
	r.signIn("admin", password, office, codes.ResourceExhausted)
}

func TestANetworkIsThrottledWhateverNamesItTries(t *testing.T) {
	r := start(t)
	for i := range 20 {
		r.signIn(fmt.Sprint("name", i), guess, fmt.Sprint("2001:db8::", i+1), codes.Unauthenticated)
	}
	r.signIn("another", guess, "2001:db8::ffff", codes.ResourceExhausted)
	r.signIn("another", guess, "2001:db8:0:1::1", codes.Unauthenticated)
}

func TestSessionsEnd(t *testing.T) {
	r := start(t)
	first, other := r.join("lead", member), r.join("other", member)
	second, third := r.signIn("lead", password, office, codes.OK), r.signIn("lead", password, office, codes.OK)
	for _, bad := range []string{"", "_", first + "x", first[:33], "first_x", strings.Repeat("x", 4000)} {
		r.verify(bad, codes.Unauthenticated)
	}
	for range 2 {
		_, err := r.people().SignOut(t.Context(), &authv1.SignOutRequest{Cookie: first})
		r.want(err, codes.OK)
	}
	r.verify(first, codes.Unauthenticated)

	id := r.verify(second, codes.OK).GetSessionId()
	revoke := func(by *callerv1.Caller, name string) error {
		_, err := r.people().RevokeSession(t.Context(), &authv1.RevokeSessionRequest{Caller: by, Name: name, Id: id})
		return err
	}
	r.want(revoke(r.who(other), "lead"), codes.PermissionDenied)
	r.want(revoke(r.who(other), ""), codes.NotFound)
	r.want(revoke(caller.Owner(), "lead"), codes.OK)
	r.verify(second, codes.Unauthenticated)

	r.pass(30*24*time.Hour - time.Second)
	r.verify(third, codes.OK)
	r.pass(time.Second)
	r.verify(third, codes.Unauthenticated)
}

func TestANewPasswordEndsEveryOtherWayIn(t *testing.T) {
	r := start(t)
	this := r.join("lead", member)
	other, link := r.signIn("lead", password, office, codes.OK), r.link("lead")
	change := func(current, next string) error {
		live := r.verify(this, codes.OK)
		_, err := r.people().ChangePassword(t.Context(), &authv1.ChangePasswordRequest{
			Caller: live.GetCaller(), Current: current, Password: next, KeepSession: live.GetSessionId(),
		})
		return err
	}
	r.want(change(password, "short"), codes.InvalidArgument)
	r.want(change(password, "caf\u00e9 au lait, s'il vous pla\u00eet"), codes.OK)
	r.verify(other, codes.Unauthenticated)
	_, err := r.redeem(link, "", "")
	r.want(err, codes.NotFound)
	r.signIn("lead", "cafe\u0301 au lait, s'il vous plai\u0302t", office, codes.OK)
	for range 5 {
		r.want(change(guess, password), codes.InvalidArgument)
	}
	r.want(change(guess, password), codes.ResourceExhausted)
}

func TestNoSecretIsStored(t *testing.T) {
	r := start(t)
	cookie, link := r.join("lead", member), r.link("lead")
	r.signIn("password-in-the-wrong-field", password, office, codes.Unauthenticated)
	servicetest.Eventually(t, "the refusal is audited", func() bool { return len(r.Audited("user.signin")) == 2 })
	var stored []byte
	for _, stream := range []string{bus.AuditStream, bus.TableStream("people"), bus.TableStream("attempts")} {
		for msg, err := range r.Deps[rpc.Auth].Bus.Read(t.Context(), stream, ">", 1) {
			r.want(err, codes.OK)
			stored = append(append(stored, msg.Subject...), msg.Data...)
		}
	}
	for _, secret := range []string{password, cookie[33:], link[33:], "wrong-field"} {
		if bytes.Contains(stored, []byte(secret)) {
			t.Errorf("%q is stored", secret)
		}
	}
	if !bytes.Contains(stored, []byte("$argon2id$v=19$m=19456,t=2,p=1$")) {
		t.Error("no argon2id hash is stored")
	}
}
