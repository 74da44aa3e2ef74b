package vault_test

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
	"github.com/parley-agents/parley/services/vault"
)

const replica = "vault-2"

// rig is two replicas of the vault, with mcp-host allowed the secrets A and B.
type rig struct {
	*servicetest.Stack
	t   *testing.T
	bus *bus.Conn
}

func referringTo(args ...string) *config.Config {
	cfg := config.Default()
	cfg.Servers["s"] = config.Server{Args: args}
	return cfg
}

func start(t *testing.T, dir home.Dir) rig {
	s := servicetest.Start(t, dir, referringTo("${vault:A}", "--b=${vault:B}"), service.Named(rpc.Vault, vault.New), service.Named(replica, vault.New))
	return rig{s, t, s.Deps[rpc.Gateway].Bus}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r rig) client(from, to string) vaultv1.VaultServiceClient {
	return vaultv1.NewVaultServiceClient(r.Deps[from].RPC.Conn(to))
}

func (r rig) admin() vaultv1.VaultServiceClient { return r.client(rpc.Gateway, rpc.Vault) }

func (r rig) set(name, value string) error {
	_, err := r.admin().Set(r.t.Context(), &vaultv1.SetRequest{Caller: caller.Owner(), Name: name, Value: []byte(value)})
	return err
}

func (r rig) list() []*vaultv1.Secret {
	return must(r.admin().List(r.t.Context(), &vaultv1.ListRequest{Caller: caller.Owner()})).GetSecrets()
}

func (r rig) rotate() (*vaultv1.RotateResponse, error) {
	return r.client(rpc.Gateway, replica).Rotate(r.t.Context(), &vaultv1.RotateRequest{Caller: caller.Owner()})
}

func (r rig) expect(from, name, value string, code codes.Code) {
	r.t.Helper()
	resp, err := r.client(from, replica).Read(r.t.Context(), &vaultv1.ReadRequest{Name: name})
	if status.Code(err) != code || string(resp.GetValue()) != value {
		r.t.Errorf("%s reads %s: %q, %v; want %q, %v", from, name, resp.GetValue(), err, value, code)
	}
}

// rows reaches the stored secrets as someone with access to NATS would.
func (r rig) rows() (*bus.Table[vaultv1.Sealed, *vaultv1.Sealed], map[string]bus.Row[vaultv1.Sealed]) {
	table, byName := bus.NewTable[vaultv1.Sealed](r.bus, "vault"), map[string]bus.Row[vaultv1.Sealed]{}
	for row, err := range table.All(r.t.Context(), "secret.>") {
		byName[must(row, err).Value.GetNamespace()+"/"+row.Value.GetName()] = row
	}
	return table, byName
}
