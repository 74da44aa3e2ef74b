package auth_test

import (
	"bytes"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
	"github.com/parley-agents/parley/services/auth"
)

type rig struct {
	*servicetest.Stack
	t             *testing.T
	gateway, gate authv1.AuthServiceClient
	bus           *bus.Conn
}

func start(t *testing.T, dir home.Dir, replicas ...service.Spec) rig {
	return rigOf(t, servicetest.Start(t, dir, config.Default(), append(replicas, service.Named(rpc.Auth, auth.New))...))
}

func rigOf(t *testing.T, s *servicetest.Stack) rig {
	from := func(name string) authv1.AuthServiceClient {
		return authv1.NewAuthServiceClient(s.Deps[name].RPC.Conn(rpc.Auth))
	}
	return rig{s, t, from(rpc.Gateway), from(rpc.Registry), s.Deps[rpc.Gateway].Bus}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func mintRequest() *authv1.MintTokenRequest {
	return &authv1.MintTokenRequest{Caller: caller.Owner(), Label: "ci", Reach: &callerv1.Reach{Agents: []string{config.DefaultAgent}}}
}

func (r rig) mint() *authv1.MintTokenResponse {
	return must(r.gateway.MintToken(r.t.Context(), mintRequest()))
}

func (r rig) revoke(id string) error {
	_, err := r.gateway.RevokeToken(r.t.Context(), &authv1.RevokeTokenRequest{Caller: caller.Owner(), Id: id})
	return err
}

func (r rig) list() []*authv1.Token {
	return must(r.gateway.ListTokens(r.t.Context(), &authv1.ListTokensRequest{Caller: caller.Owner()})).GetTokens()
}

func (r rig) verify(token string, want codes.Code) *callerv1.Caller {
	r.t.Helper()
	resp, err := r.gateway.Verify(r.t.Context(), &authv1.VerifyRequest{Token: token})
	if status.Code(err) != want {
		r.t.Fatalf("verify %.60q: %v, want %v", token, err, want)
	}
	return resp.GetCaller()
}

func (r rig) recheck(principal string, want codes.Code) {
	r.t.Helper()
	if _, err := r.gate.Recheck(r.t.Context(), &authv1.RecheckRequest{Principal: principal}); status.Code(err) != want {
		r.t.Errorf("recheck %s: %v, want %v", principal, err, want)
	}
}

func ownerToken(dir home.Dir) string {
	return strings.TrimSpace(string(must(os.ReadFile(dir.OwnerToken()))))
}

func TestOwnerTokenLastsUntilItsFileIsDeleted(t *testing.T) {
	dir := home.Dir(t.TempDir())
	r := start(t, dir)
	first := ownerToken(dir)
	if got := r.verify(first, codes.OK); !proto.Equal(got, caller.Owner()) || len(r.list()) > 0 {
		t.Errorf("caller %v, tokens %v", got, r.list())
	}
	if mode := must(os.Stat(dir.OwnerToken())).Mode().Perm(); mode != 0o600 {
		t.Errorf("mode %v", mode)
	}
	r.Stop()
	r = start(t, dir)
	r.verify(first, codes.OK)
	r.Stop()
	must(0, os.Remove(dir.OwnerToken()))
	r = start(t, dir)
	r.verify(first, codes.Unauthenticated)
	r.verify(ownerToken(dir), codes.OK)
}

func TestRevokedOwnerTokenDoesNotReturnAtRestart(t *testing.T) {
	dir := home.Dir(t.TempDir())
	r := start(t, dir)
	leaked := ownerToken(dir)
	must(0, r.revoke(leaked))
	r.Stop()
	r = start(t, dir)
	r.verify(leaked, codes.Unauthenticated)
	r.verify(ownerToken(dir), codes.OK)
}

func TestReplicasKeepEachOthersOwnerTokens(t *testing.T) {
	dir, apart := home.Dir(t.TempDir()), home.Dir(t.TempDir())
	r := start(t, dir, service.Named("same-home", auth.New), service.Named("other-home", func(d service.Deps) *auth.Service {
		d.Home = apart
		return auth.New(d)
	}))
	r.verify(ownerToken(dir), codes.OK)
	r.verify(ownerToken(apart), codes.OK)
}

func TestTokenFromMintToRevoke(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	minted, twin := r.mint(), r.mint()
	secret, id := minted.GetSecret(), minted.GetToken().GetId()
	want := &callerv1.Caller{Kind: callerv1.Kind_KIND_OUTSIDE, Principal: "token:" + id, Label: "ci", Reach: mintRequest().GetReach()}
	if got := r.verify(secret, codes.OK); !proto.Equal(got, want) {
		t.Errorf("caller %v", got)
	}
	if life := minted.GetToken().GetExpires().AsTime().Sub(minted.GetToken().GetCreated().AsTime()); life != 90*24*time.Hour {
		t.Errorf("lives %v", life)
	}
	for _, bad := range []string{"", id, secret + "A", secret[:len(secret)-1] + "0", "parley_>>>>>>>>>>>>>>>>_" + secret, strings.Repeat("x", 1<<20)} {
		r.verify(bad, codes.Unauthenticated)
	}
	for _, stream := range []string{bus.AuditStream, bus.TableStream("tokens")} {
		for msg, err := range r.bus.Read(t.Context(), stream, ">", 1) {
			if bytes.Contains(must(msg, err).Data, []byte(secret[len(secret)-20:])) {
				t.Errorf("%s holds the token", stream)
			}
		}
	}
	r.recheck("token:"+id, codes.OK)
	must(0, r.revoke(id))
	r.verify(secret, codes.Unauthenticated)
	r.verify(twin.GetSecret(), codes.OK)
	r.recheck("token:"+id, codes.Unauthenticated)
	r.recheck("user:stranger", codes.Unauthenticated)
	r.recheck(caller.OwnerPrincipal, codes.OK)
	r.recheck("schedule:assistant", codes.OK)
	if err := r.revoke(id); status.Code(err) != codes.NotFound {
		t.Errorf("second revoke: %v", err)
	}
	if mints, revokes := r.Audited("token.mint"), r.Audited("token.revoke"); len(mints) != 2 || len(revokes) != 1 || revokes[0].Target != id {
		t.Errorf("audited %v and %v", mints, revokes)
	}
}

func TestExpiredTokenIsRefused(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	req := mintRequest()
	req.Ttl = durationpb.New(time.Nanosecond)
	minted := must(r.gateway.MintToken(t.Context(), req))
	r.verify(minted.GetSecret(), codes.Unauthenticated)
	r.recheck("token:"+minted.GetToken().GetId(), codes.Unauthenticated)
}

func TestMintRefusesBadTerms(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	for name, spoil := range map[string]func(*authv1.MintTokenRequest){
		"no label":       func(m *authv1.MintTokenRequest) { m.Label = "" },
		"colons":         func(m *authv1.MintTokenRequest) { m.Label = "a::b" },
		"line end":       func(m *authv1.MintTokenRequest) { m.Label = "a\n" },
		"long label":     func(m *authv1.MintTokenRequest) { m.Label = strings.Repeat("a", 65) },
		"no reach":       func(m *authv1.MintTokenRequest) { m.Reach = nil },
		"both":           func(m *authv1.MintTokenRequest) { m.Reach.AllAgents = true },
		"unknown agent":  func(m *authv1.MintTokenRequest) { m.Reach.Agents = []string{"nobody"} },
		"unknown server": func(m *authv1.MintTokenRequest) { m.Reach.Servers = []string{"nothing"} },
		"no lifetime":    func(m *authv1.MintTokenRequest) { m.Ttl = durationpb.New(0) },
		"for ever":       func(m *authv1.MintTokenRequest) { m.Ttl = &durationpb.Duration{Seconds: 1 << 60} },
	} {
		req := mintRequest()
		spoil(req)
		if _, err := r.gateway.MintToken(t.Context(), req); status.Code(err) != codes.InvalidArgument {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestLastUseIsStoredOnceAndRevivesNothing(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	used := r.mint()
	r.verify(used.GetSecret(), codes.OK)
	servicetest.Eventually(t, "the use is stored", func() bool { return r.list()[0].GetLastUsed() != nil })
	first := r.list()[0].GetLastUsed()
	for range 30 {
		r.verify(used.GetSecret(), codes.OK)
		raced := r.mint()
		var both sync.WaitGroup
		both.Go(func() { _, _ = r.gateway.Verify(t.Context(), &authv1.VerifyRequest{Token: raced.GetSecret()}) })
		both.Go(func() { must(0, r.revoke(raced.GetToken().GetId())) })
		both.Wait()
	}
	r.verify(r.mint().GetSecret(), codes.OK) // uses are stored in order, so this one comes last
	servicetest.Eventually(t, "every use is stored", func() bool { return r.list()[0].GetLastUsed() != nil })
	if tokens := r.list(); len(tokens) != 2 || !proto.Equal(tokens[1].GetLastUsed(), first) {
		t.Errorf("tokens: %v", tokens)
	}
}

func TestWithoutTheStore(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	minted := r.mint()
	must(0, r.bus.JS.DeleteStream(t.Context(), bus.AuditStream))
	if _, err := r.gateway.MintToken(t.Context(), mintRequest()); status.Code(err) != codes.Unavailable || len(r.list()) != 1 {
		t.Errorf("a mint that cannot be audited: %v, %v", err, r.list())
	}
	must(0, r.bus.JS.DeleteStream(t.Context(), bus.TableStream("tokens")))
	r.verify(minted.GetSecret(), codes.Unavailable)
	r.recheck("token:"+minted.GetToken().GetId(), codes.Unavailable)
}
