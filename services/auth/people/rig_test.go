package people_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
	"github.com/parley-agents/parley/services/auth/people"
)

const (
	admin, member = callerv1.Role_ROLE_ADMIN, callerv1.Role_ROLE_MEMBER

	password = "a long enough password"
	office   = "192.0.2.1"
)

// rig is two replicas on a clock that stands still, called as the dashboard calls them, in turn.
type rig struct {
	*servicetest.Stack
	t       *testing.T
	service *people.Service
	calls   atomic.Int64
	elapsed atomic.Int64
}

type replica struct {
	servicetest.Idle
	*people.Service
}

func (r replica) Run(ctx context.Context) error {
	if err := r.Ensure(ctx); err != nil {
		return err
	}
	return r.Idle.Run(ctx)
}

func start(t *testing.T) *rig {
	t.Parallel()
	r, cfg, began := &rig{t: t}, config.Default(), time.Now()
	cfg.Agents["support"] = config.NewAgent("support")
	build := func(d service.Deps) replica {
		r.service = people.New(d)
		r.service.SetClock(func() time.Time { return began.Add(time.Duration(r.elapsed.Load())) })
		return replica{servicetest.Idle{Deps: d}, r.service}
	}
	r.Stack = servicetest.Start(t, home.Dir(t.TempDir()), cfg, service.Named(rpc.Auth, build), service.Named(rpc.Outbound, build))
	return r
}

func (r *rig) people() authv1.PeopleServiceClient {
	return authv1.NewPeopleServiceClient(r.Deps[rpc.Dashboard].RPC.Conn([]string{rpc.Auth, rpc.Outbound}[r.calls.Add(1)%2]))
}

func (r *rig) pass(d time.Duration) { r.elapsed.Add(int64(d)) }

func (r *rig) want(err error, code codes.Code) {
	r.t.Helper()
	if status.Code(err) != code {
		r.t.Fatalf("got %v, want %v", err, code)
	}
}

func secretOf(link *authv1.LoginLink) string { return strings.TrimPrefix(link.GetPath(), "/welcome/") }

func (r *rig) add(name string, role callerv1.Role, agents ...string) (link string, err error) {
	resp, err := r.people().AddUser(r.t.Context(), &authv1.AddUserRequest{Caller: caller.Owner(), Name: name, Role: role, Agents: agents})
	return secretOf(resp.GetLink()), err
}

func (r *rig) link(name string) string {
	r.t.Helper()
	resp, err := r.people().MakeLoginLink(r.t.Context(), &authv1.MakeLoginLinkRequest{Caller: caller.Owner(), Name: name})
	r.want(err, codes.OK)
	return secretOf(resp.GetLink())
}

func (r *rig) redeem(link, name, password string) (cookie string, err error) {
	resp, err := r.people().RedeemLoginLink(r.t.Context(), &authv1.RedeemLoginLinkRequest{
		Secret: link, Name: name, Password: password, Browser: &authv1.Browser{Address: office},
	})
	return resp.GetCookie().GetValue(), err
}

// join adds a person who then chooses a password at the office, and returns their cookie.
func (r *rig) join(name string, role callerv1.Role, agents ...string) string {
	r.t.Helper()
	link, err := r.add(name, role, agents...)
	r.want(err, codes.OK)
	cookie, err := r.redeem(link, "", password)
	r.want(err, codes.OK)
	return cookie
}

func (r *rig) signIn(name, password, from string, want codes.Code) (cookie string) {
	r.t.Helper()
	resp, err := r.people().SignIn(r.t.Context(), &authv1.SignInRequest{Name: name, Password: password, Browser: &authv1.Browser{Address: from}})
	r.want(err, want)
	return resp.GetCookie().GetValue()
}

func (r *rig) verify(cookie string, want codes.Code) *authv1.VerifySessionResponse {
	r.t.Helper()
	resp, err := r.people().VerifySession(r.t.Context(), &authv1.VerifySessionRequest{Cookie: cookie})
	r.want(err, want)
	return resp
}

func (r *rig) who(cookie string) *callerv1.Caller {
	r.t.Helper()
	return r.verify(cookie, codes.OK).GetCaller()
}

// race makes n attempts at once, and counts their outcomes.
func race(n int, attempt func(i int) error) map[codes.Code]int {
	errs, counts := make([]error, n), map[codes.Code]int{}
	var attempts sync.WaitGroup
	for i := range n {
		attempts.Go(func() { errs[i] = attempt(i) })
	}
	attempts.Wait()
	for _, err := range errs {
		counts[status.Code(err)]++
	}
	return counts
}
