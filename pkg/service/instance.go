package service

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/backup"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/disk"
	backupv1 "github.com/parley-agents/parley/pkg/gen/parley/backup/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/secret"
)

// instance is one service with the parts that every service has.
type instance struct {
	systemv1.UnimplementedHealthServiceServer
	vaultv1.UnimplementedHolderServiceServer
	name    string
	deps    Deps
	service Service
}

// newInstance completes deps, which has its place and its connections.
func newInstance(spec Spec, deps Deps, mask *secret.Mask) *instance {
	deps.RPC.Observe(deps.Telemetry)
	deps.Telemetry.Gauge("parley_nats_connected", "1 while the service reaches NATS.", func() float64 {
		if deps.Bus.NATS.IsConnected() {
			return 1
		}
		return 0
	})
	deps.Telemetry.Gauge("parley_disk_free_bytes", "Free space on the disk that holds the service's data.", func() float64 {
		return float64(disk.Of(deps.Home.Data()).Free)
	})
	deps.Config = config.NewLive()
	deps.Audit = auditlog.NewWriter(spec.Name, deps.Bus, mask, deps.Log)
	deps.Secrets = secret.NewResolver(vaultv1.NewVaultServiceClient(deps.RPC.Conn(rpc.Vault)), mask)
	in := &instance{name: spec.Name, deps: deps, service: spec.New(deps)}
	systemv1.RegisterHealthServiceServer(deps.RPC, in)
	vaultv1.RegisterHolderServiceServer(deps.RPC, in)
	backupv1.RegisterBackupServiceServer(deps.RPC, &backup.Server{
		Store: backup.Store{Service: spec.Name, Bus: deps.Bus, Home: deps.Home}, Audit: deps.Audit, Node: deps.RPC, Services: deps.Services,
	})
	return in
}

func (in *instance) Forget(_ context.Context, req *vaultv1.ForgetRequest) (*vaultv1.ForgetResponse, error) {
	in.deps.Secrets.Forget(req.GetName())
	return &vaultv1.ForgetResponse{}, nil
}

// Check answers once the service is ready, which the guard sees to.
func (in *instance) Check(ctx context.Context, req *systemv1.CheckRequest) (*systemv1.CheckResponse, error) {
	return &systemv1.CheckResponse{Warning: disk.Of(in.deps.Home.Data()).Warning()}, in.deps.Config.Wait(ctx, req.GetConfigRevision())
}

func (in *instance) run(parent context.Context) error {
	// The audit writer outlives the service, to store its last records.
	auditCtx, stopAudit := context.WithCancel(context.WithoutCancel(parent))
	var audit sync.WaitGroup
	audit.Go(func() { in.deps.Audit.Run(auditCtx) })
	defer audit.Wait()
	defer stopAudit()

	group, ctx := errgroup.WithContext(parent)
	group.Go(func() error { return in.deps.Config.Follow(ctx, in.deps.Bus, in.deps.Log, in.name == rpc.Runtime) })
	group.Go(func() error { return in.deps.Secrets.Listen(ctx, in.deps.Bus) })
	group.Go(func() error { return in.deps.RPC.Serve(ctx) })
	if _, alone := in.deps.RPC.(rpc.Replica); alone || in.name == rpc.Gateway { // one for each process
		group.Go(func() error { disk.Watch(ctx, in.deps.Home.Data(), in.deps.Log); return nil })
	}
	group.Go(func() error {
		if in.name != rpc.Config {
			if err := in.deps.Config.Wait(ctx, 1); err != nil {
				return err
			}
		}
		return in.service.Run(ctx)
	})
	if err := group.Wait(); err != nil && parent.Err() == nil {
		return fmt.Errorf("%s: %w", in.name, err)
	}
	return nil
}
