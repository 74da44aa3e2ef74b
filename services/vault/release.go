package vault

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/secretuse"
)

const configPatience = 3 * time.Second

// mayRead says no only on the newest configuration, which the service that
// asks may have received first.
func (s *Service) mayRead(ctx context.Context, service, name string) (bool, error) {
	refers := func() bool {
		return slices.ContainsFunc(secretuse.Of(s.deps.Config.Current()), func(use secretuse.Use) bool { return use.Name == name && use.Service == service })
	}
	if refers() {
		return true, nil
	}
	newest, err := config.Snapshots(s.deps.Bus).Get(ctx, config.SnapshotKey)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, configPatience)
	defer cancel()
	if s.deps.Config.Wait(ctx, newest.Revision) != nil {
		return false, status.Error(codes.Unavailable, "the vault does not have the newest configuration yet")
	}
	return refers(), nil
}
