package config

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

// keysWithin outlasts an election in NATS.
const keysWithin = 15 * time.Second

// store writes the models' keys first, so that they are there for whoever sees the snapshot.
func (s *Service) store(ctx context.Context, next *config.Config) (revision uint64, err error) {
	shared, keys := next.WithoutKeys()
	if s.hasKeys = s.hasKeys || len(keys) > 0; s.hasKeys {
		if err := s.storeKeys(ctx, keys); err != nil {
			return 0, err
		}
	}
	return put(ctx, s.snapshots, shared)
}

// storeKeys makes the table when it is first needed. Most deployments never need it.
func (s *Service) storeKeys(ctx context.Context, keys map[string]config.Provider) error {
	ctx, cancel := context.WithTimeout(ctx, keysWithin)
	defer cancel()
	table := config.Keys(s.deps.Bus)
	if err := table.Ensure(ctx); err != nil {
		return err
	}
	_, err := put(ctx, table, keys)
	return err
}

func put[T any](ctx context.Context, table *bus.Table[configv1.Snapshot, *configv1.Snapshot], value T) (revision uint64, err error) {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return 0, err
	}
	row, err := table.Update(ctx, config.SnapshotKey, func(*configv1.Snapshot) (*configv1.Snapshot, error) {
		return &configv1.Snapshot{Json: data}, nil
	})
	return row.Revision, err
}
