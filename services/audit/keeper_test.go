package audit_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
)

// keyKeeper stands in for the vault, which a service may not import.
type keyKeeper struct {
	vaultv1.UnimplementedVaultServiceServer
	servicetest.Idle
	mu sync.Mutex
}

func newKeyKeeper(deps service.Deps) *keyKeeper {
	k := &keyKeeper{Idle: servicetest.Idle{Deps: deps}}
	vaultv1.RegisterVaultServiceServer(deps.RPC, k)
	return k
}

func (k *keyKeeper) ReadOwn(_ context.Context, req *vaultv1.ReadOwnRequest) (*vaultv1.ReadOwnResponse, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	value, err := os.ReadFile(k.Deps.Home.Data(req.GetName()))
	if errors.Is(err, fs.ErrNotExist) {
		return &vaultv1.ReadOwnResponse{}, nil
	}
	return &vaultv1.ReadOwnResponse{Value: value, Revision: 1}, err
}

func (k *keyKeeper) WriteOwn(_ context.Context, req *vaultv1.WriteOwnRequest) (*vaultv1.WriteOwnResponse, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	path := k.Deps.Home.Data(req.GetName())
	if _, err := os.Stat(path); err == nil {
		return nil, status.Error(codes.Aborted, "written before")
	}
	return &vaultv1.WriteOwnResponse{Revision: 1}, os.WriteFile(path, req.GetValue(), 0o600)
}
