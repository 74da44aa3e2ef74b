package links_test

import (
	"context"
	"errors"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/digest"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
	"github.com/parley-agents/parley/services/auth/links"
)

// rig is two replicas, and stands in for the gateway and for the maker of tokens.
type rig struct {
	systemv1.UnimplementedSystemServiceServer
	*servicetest.Stack
	t      *testing.T
	minted atomic.Int32
	broken atomic.Bool
}

func (*rig) GetAddress(context.Context, *systemv1.GetAddressRequest) (*systemv1.GetAddressResponse, error) {
	return &systemv1.GetAddressResponse{PublicUrl: "https://parley.example"}, nil
}

func (*rig) CheckToken(*authv1.MintTokenRequest) (time.Duration, error) { return time.Hour, nil }

func (r *rig) MintToken(context.Context, *authv1.MintTokenRequest) (*authv1.MintTokenResponse, error) {
	if r.broken.Load() {
		return nil, status.Error(codes.Unavailable, "not now")
	}
	r.minted.Add(1)
	return &authv1.MintTokenResponse{Secret: "token"}, nil
}

type replica struct {
	servicetest.Idle
	links *links.Service
}

func (r replica) Run(ctx context.Context) error {
	if err := r.links.Ensure(ctx); err != nil {
		return err
	}
	return r.Idle.Run(ctx)
}

func start(t *testing.T) *rig {
	r := &rig{t: t}
	build := func(d service.Deps) replica { return replica{servicetest.Idle{Deps: d}, links.New(d, r)} }
	r.Stack = servicetest.Start(t, home.Dir(t.TempDir()), config.Default(), service.Named(rpc.Auth, build), service.Named(rpc.Outbound, build),
		service.Named(rpc.Gateway, func(d service.Deps) servicetest.Idle {
			systemv1.RegisterSystemServiceServer(d.RPC, r)
			return servicetest.Idle{Deps: d}
		}))
	return r
}

// offer calls a tool as the gate does, and returns the link's secret.
func (r *rig) offer(tool, arguments string) string {
	stream, err := toolv1.NewToolProviderServiceClient(r.Deps[rpc.Registry].RPC.Conn(rpc.Auth)).Call(r.t.Context(), &toolv1.CallRequest{
		Caller: caller.Owner(), Origin: &toolv1.Origin{Agent: "assistant"}, Ref: &toolv1.Ref{Tool: tool}, Arguments: []byte(arguments),
	})
	r.want(err, codes.OK)
	resp, err := stream.Recv()
	r.want(err, codes.OK)
	return string(regexp.MustCompile(`https://parley\.example/link/(\w+)`).FindSubmatch(resp.GetResult().GetJson())[1])
}

func (r *rig) pages(replica int) authv1.MagicLinkServiceClient {
	return authv1.NewMagicLinkServiceClient(r.Deps[rpc.Dashboard].RPC.Conn([]string{rpc.Auth, rpc.Outbound}[replica%2]))
}

func (r *rig) reveal(replica int, secret string) error {
	_, err := r.pages(replica).RevealToken(r.t.Context(), &authv1.RevealTokenRequest{Caller: caller.Owner(), Secret: secret})
	return err
}

func (r *rig) want(err error, code codes.Code) {
	r.t.Helper()
	if status.Code(err) != code {
		r.t.Fatalf("got %v, want %v", err, code)
	}
}

func TestALinkIsSpentOnceAndOnlyBySuccess(t *testing.T) {
	r := start(t)
	secret := r.offer("magic_link_mint_access_token", `{"label":"partner"}`)
	r.broken.Store(true)
	r.want(r.reveal(0, secret), codes.Unavailable)
	r.broken.Store(false)

	errs := make([]error, 16)
	var clicks sync.WaitGroup
	for i := range errs {
		clicks.Go(func() { errs[i] = r.reveal(i, secret) })
	}
	if clicks.Wait(); r.minted.Load() != 1 {
		t.Errorf("%d tokens were made: %v", r.minted.Load(), errors.Join(errs...))
	}
	r.want(r.reveal(1, secret), codes.NotFound)
}

func TestALinkDoesOnlyWhatItWasMadeFor(t *testing.T) {
	r := start(t)
	r.want(r.reveal(0, r.offer("magic_link_request_credential", `{"name":"KEY"}`)), codes.InvalidArgument)
	secret := r.offer("magic_link_mint_access_token", `{"label":"partner"}`)
	_, err := r.pages(0).SupplyCredential(t.Context(), &authv1.SupplyCredentialRequest{Caller: caller.Owner(), Secret: secret, Value: []byte("x")})
	r.want(err, codes.InvalidArgument)
	_, err = r.pages(0).RevealToken(t.Context(), &authv1.RevealTokenRequest{Caller: caller.Through(caller.Owner(), "assistant"), Secret: secret})
	r.want(err, codes.PermissionDenied)
}

func TestALinkExpires(t *testing.T) {
	r := start(t)
	secret := r.offer("magic_link_mint_access_token", `{"label":"partner"}`)
	_, err := bus.NewTable[authv1.MagicLink](r.Deps[rpc.Auth].Bus, "links").Update(t.Context(), digest.Of(secret),
		func(link *authv1.MagicLink) (*authv1.MagicLink, error) {
			link.Expires = timestamppb.New(link.GetExpires().AsTime().Add(-15 * time.Minute))
			return link, nil
		})
	r.want(err, codes.OK)
	r.want(r.reveal(0, secret), codes.NotFound)
}
