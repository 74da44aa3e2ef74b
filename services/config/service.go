// Package config is the service that owns the configuration files. It watches,
// checks and edits them, and publishes their last good state to the others.
package config

import (
	"context"
	"sync"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/service"
)

// Service implements ConfigService. A deployment has one replica of it.
type Service struct {
	configv1.UnimplementedConfigServiceServer
	deps      service.Deps
	snapshots *bus.Table[configv1.Snapshot, *configv1.Snapshot]
	// trusts is keyed by the digest of a project's folder.
	trusts *bus.Table[configv1.Trust, *configv1.Trust]

	// mu is held through each reading and each edit of the files.
	mu sync.Mutex
	// trusted holds the digest of each project's accepted content, by folder.
	trusted map[string]string
	// current was built from scanned, unless stale is set.
	current *config.Config
	scanned scan
	stale   bool
	// inDoubt means that a write failed, and may have replaced current all the same.
	inDoubt bool
	// hasKeys means that the table of the models' keys is in use.
	hasKeys bool
}

// New returns the service.
func New(deps service.Deps) *Service {
	s := &Service{
		deps: deps, snapshots: config.Snapshots(deps.Bus), trusts: bus.NewTable[configv1.Trust](deps.Bus, "trust"),
		trusted: map[string]string{}, current: config.Default(), stale: true,
	}
	configv1.RegisterConfigServiceServer(deps.RPC, s)
	toolv1.RegisterToolProviderServiceServer(deps.RPC, newTools(s))
	return s
}

// Run publishes the files, and again whenever they change.
func (s *Service) Run(ctx context.Context) error {
	if err := s.snapshots.Ensure(ctx); err != nil {
		return err
	}
	if err := s.trusts.Ensure(ctx); err != nil {
		return err
	}
	if err := s.deps.Bus.Persist(ctx, "publish the configuration", func() error { return s.start(ctx) }); err != nil {
		return err
	}
	s.deps.RPC.Ready()
	s.watch(ctx)
	return nil
}

// start takes up where the last run ended: its snapshot is the last good state.
func (s *Service) start(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for row, err := range s.trusts.All(ctx, ">") {
		if err != nil {
			return err
		}
		s.trusted[row.Value.GetProject()] = row.Value.GetDigest()
	}
	row, err := s.snapshots.Get(ctx, config.SnapshotKey)
	if err != nil {
		return err
	}
	if row.Value != nil {
		last, err := config.FromSnapshot(row)
		if err != nil {
			s.deps.Log.Error("starting from the files alone", "error", err)
		} else if err := s.resume(ctx, last); err != nil {
			return err
		}
	}
	return s.sync(ctx)
}

// resume doubts a snapshot with keys: the last run may have ended between the two writes.
func (s *Service) resume(ctx context.Context, last *config.Config) error {
	if last.LacksKeys() {
		s.hasKeys, s.inDoubt = true, true
	}
	s.current = last
	return last.ReadKeys(ctx, s.deps.Bus)
}

func (s *Service) Sync(ctx context.Context, _ *configv1.SyncRequest) (*configv1.SyncResponse, error) {
	cfg, err := s.fresh(ctx)
	if err != nil {
		return nil, err
	}
	return &configv1.SyncResponse{Revision: cfg.Revision}, nil
}

// fresh returns the configuration as the files now make it.
func (s *Service) fresh(ctx context.Context) (*config.Config, error) {
	return s.edit(ctx, func() error { return nil })
}

// edit runs change alone, and returns the configuration that it leads to.
func (s *Service) edit(ctx context.Context, change func() error) (*config.Config, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := change(); err != nil {
		return nil, err
	}
	err := s.sync(ctx)
	return s.current, err
}
