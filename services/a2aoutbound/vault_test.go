package a2aoutbound_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
)

// vault stands in for the real one, which another service may not import.
type vault struct {
	vaultv1.UnimplementedVaultServiceServer
	values sync.Map
	reads  atomic.Int32
	down   atomic.Bool
}

func (v *vault) build(d service.Deps) servicetest.Idle {
	vaultv1.RegisterVaultServiceServer(d.RPC, v)
	return servicetest.Idle{Deps: d}
}

func (v *vault) Read(_ context.Context, req *vaultv1.ReadRequest) (*vaultv1.ReadResponse, error) {
	v.reads.Add(1)
	if value, ok := v.values.Load(req.GetName()); ok {
		return &vaultv1.ReadResponse{Value: []byte(value.(string))}, nil
	}
	return nil, status.Error(codes.NotFound, "no such secret")
}

func (v *vault) Scan(_ context.Context, req *vaultv1.ScanRequest) (*vaultv1.ScanResponse, error) {
	if v.down.Load() {
		return nil, status.Error(codes.Unavailable, "down")
	}
	resp := &vaultv1.ScanResponse{}
	for _, value := range v.values.Range {
		resp.Found = resp.GetFound() || strings.Contains(req.GetText(), value.(string))
	}
	return resp, nil
}
