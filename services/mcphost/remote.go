package mcphost

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/mcpoauth"
	"github.com/parley-agents/parley/pkg/rpc"
)

// dial gives l a session with a remote server.
func (s *server) dial(ctx context.Context, l *link, entry config.Server, opts mcpclient.Options) (err error) {
	if l.signIn, err = s.signInFor(entry, ""); err != nil {
		return err
	}
	remote := mcpclient.Remote{URL: entry.URL, Type: mcpclient.Type(entry.Type), Headers: entry.Headers, Transport: l.signIn}
	if l.session, err = mcpclient.Dial(ctx, remote, opts); err != nil {
		l.signIn.CloseIdleConnections()
	}
	return err
}

func (s *server) signInFor(entry config.Server, person string) (*mcpoauth.Client, error) {
	name := "oauth_" + s.id.key()
	return mcpoauth.New(mcpoauth.Config{
		ServerURL: entry.URL, Settings: entry.OAuth, Headers: entry.Headers, Person: person,
		OnSecret: func(value string) { s.deps.Secrets.Mask.AddFor(name, value) },
		Store:    tokenStore{vault: vaultv1.NewVaultServiceClient(s.deps.RPC.Conn(rpc.Vault)), name: name},
	})
}

func wantsLogin(err error) bool { return errors.Is(err, mcpoauth.ErrNeedsLogin) }

// tokenStore keeps one server's sign-in in the vault, where no configuration can name it.
type tokenStore struct {
	vault vaultv1.VaultServiceClient
	name  string
}

func (t tokenStore) Load(ctx context.Context) ([]byte, uint64, error) {
	resp, err := t.vault.ReadOwn(ctx, &vaultv1.ReadOwnRequest{Name: t.name})
	return resp.GetValue(), resp.GetRevision(), err
}

func (t tokenStore) Save(ctx context.Context, value []byte, revision uint64) error {
	_, err := t.vault.WriteOwn(ctx, &vaultv1.WriteOwnRequest{Name: t.name, Value: value, Revision: revision})
	if grpcstatus.Code(err) == codes.Aborted {
		return mcpoauth.ErrConflict
	}
	return err
}
