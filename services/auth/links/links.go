// Package links makes magic links: pages through which a secret passes, so that
// it never passes through a chat.
//
// A link is no credential. It says what an agent asked for, and does nothing
// until a signed-in administrator confirms it, which only one of them can.
package links

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

const life = 15 * time.Minute

var errNoLink = status.Error(codes.NotFound, "this link was used or has expired; ask the agent for another")

// Minter makes tokens.
type Minter interface {
	// CheckToken returns the lifetime that MintToken would give, or why it would refuse.
	CheckToken(*authv1.MintTokenRequest) (time.Duration, error)
	MintToken(context.Context, *authv1.MintTokenRequest) (*authv1.MintTokenResponse, error)
}

type table = bus.Table[authv1.MagicLink, *authv1.MagicLink]

// Service implements MagicLinkService.
type Service struct {
	authv1.UnimplementedMagicLinkServiceServer
	audit  *auditlog.Writer
	links  *table
	minter Minter
	vault  vaultv1.VaultServiceClient
}

// New returns the service, and offers its tools to the gate.
func New(deps service.Deps, minter Minter) *Service {
	s := &Service{
		audit: deps.Audit, links: bus.NewTable[authv1.MagicLink](deps.Bus, "links"), minter: minter,
		vault: vaultv1.NewVaultServiceClient(deps.RPC.Conn(rpc.Vault)),
	}
	s.links.MaxAge = 2 * life
	authv1.RegisterMagicLinkServiceServer(deps.RPC, s)
	toolv1.RegisterToolProviderServiceServer(deps.RPC, &tools{
		audit: deps.Audit, links: s.links, minter: minter, system: systemv1.NewSystemServiceClient(deps.RPC.Conn(rpc.Gateway)),
	})
	return s
}

// Ensure creates the table.
func (s *Service) Ensure(ctx context.Context) error { return s.links.Ensure(ctx) }

func (s *Service) find(ctx context.Context, secret string) (bus.Row[authv1.MagicLink], error) {
	row, err := s.links.Get(ctx, digest.Of(secret))
	if err == nil && !time.Now().Before(row.Value.GetExpires().AsTime()) {
		err = errNoLink
	}
	return row, err
}

func (s *Service) ReadMagicLink(ctx context.Context, req *authv1.ReadMagicLinkRequest) (*authv1.ReadMagicLinkResponse, error) {
	row, err := s.find(ctx, req.GetSecret())
	if err != nil {
		return nil, err
	}
	return &authv1.ReadMagicLinkResponse{Link: row.Value}, nil
}

func (s *Service) SupplyCredential(ctx context.Context, req *authv1.SupplyCredentialRequest) (*authv1.SupplyCredentialResponse, error) {
	row, err := s.find(ctx, req.GetSecret())
	if err != nil {
		return nil, err
	}
	wanted := row.Value.GetCredential()
	if wanted == nil {
		return nil, status.Error(codes.InvalidArgument, "this link takes no credential")
	}
	return &authv1.SupplyCredentialResponse{}, s.spend(ctx, req.GetCaller(), row, func() error {
		_, err := s.vault.Set(ctx, &vaultv1.SetRequest{Caller: req.GetCaller(), Name: wanted.GetName(), Value: req.GetValue()})
		return err
	})
}

func (s *Service) RevealToken(ctx context.Context, req *authv1.RevealTokenRequest) (*authv1.RevealTokenResponse, error) {
	row, err := s.find(ctx, req.GetSecret())
	if err != nil {
		return nil, err
	}
	wanted := row.Value.GetToken()
	if wanted == nil {
		return nil, status.Error(codes.InvalidArgument, "this link shows no token")
	}
	resp := &authv1.RevealTokenResponse{}
	return resp, s.spend(ctx, req.GetCaller(), row, func() error {
		minted, err := s.minter.MintToken(ctx, &authv1.MintTokenRequest{
			Caller: req.GetCaller(), Label: wanted.GetLabel(), Reach: wanted.GetReach(), Ttl: wanted.GetTtl(),
		})
		resp.Token, resp.Expires = minted.GetSecret(), minted.GetToken().GetExpires()
		return err
	})
}

// spend runs use if it is the one to delete the link, and puts the link back if use fails.
func (s *Service) spend(ctx context.Context, by *callerv1.Caller, row bus.Row[authv1.MagicLink], use func() error) error {
	record := trail(by, "link.use", row.Value)
	if err := s.audit.Write(ctx, record); err != nil {
		return err
	}
	spent, err := s.links.Put(ctx, row.Key, nil, row.Revision)
	if errors.Is(err, bus.ErrConflict) {
		err = errNoLink
	} else if err == nil {
		if err = use(); err != nil {
			_, _ = s.links.Put(context.WithoutCancel(ctx), row.Key, row.Value, spent) // or else it stays spent
		}
	}
	if err != nil {
		record.Outcome = "failed"
		s.audit.Note(record)
	}
	return err
}

func trail(by *callerv1.Caller, action string, link *authv1.MagicLink) auditlog.Record {
	r := auditlog.By(by, action, link.GetCredential().GetName())
	if r.Agent, r.Detail = link.GetAgent(), "credential"; link.GetToken() != nil {
		r.Target, r.Detail = link.GetToken().GetLabel(), "token"
	}
	return r
}
