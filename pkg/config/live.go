package config

import (
	"context"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/go-hclog"

	"github.com/parley-agents/parley/pkg/bus"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

// SnapshotKey is the one key of the table that Snapshots returns.
const SnapshotKey = "current"

// Snapshots is the table through which the config service publishes.
func Snapshots(conn *bus.Conn) *bus.Table[configv1.Snapshot, *configv1.Snapshot] {
	return bus.NewTable[configv1.Snapshot](conn, "config")
}

// FromSnapshot reads a row of that table.
func FromSnapshot(row bus.Row[configv1.Snapshot]) (*Config, error) {
	cfg := Default()
	cfg.Revision = row.Revision
	return cfg, json.Unmarshal(row.Value.GetJson(), cfg)
}

// Live is the configuration in force. It outlasts the config service.
type Live struct {
	state atomic.Pointer[liveState]
}

type liveState struct {
	config   *Config
	replaced chan struct{}
}

// NewLive starts with the defaults, at revision 0.
func NewLive() *Live {
	l := &Live{}
	l.state.Store(&liveState{config: Default(), replaced: make(chan struct{})})
	return l
}

// Current returns the configuration in force.
func (l *Live) Current() *Config { return l.state.Load().config }

// Watch returns the configuration in force, and a channel that is closed when
// another replaces it.
func (l *Live) Watch() (*Config, <-chan struct{}) {
	s := l.state.Load()
	return s.config, s.replaced
}

// Wait returns once revision, or a later one, is in force.
func (l *Live) Wait(ctx context.Context, revision uint64) error {
	for {
		cfg, replaced := l.Watch()
		if cfg.Revision >= revision {
			return nil
		}
		select {
		case <-replaced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Set puts cfg in force.
func (l *Live) Set(cfg *Config) {
	close(l.state.Swap(&liveState{config: cfg, replaced: make(chan struct{})}).replaced)
}

// Follow puts each published configuration in force, until ctx ends. withKeys
// is for the service that may read KeysTable.
func (l *Live) Follow(ctx context.Context, conn *bus.Conn, log hclog.Logger, withKeys bool) error {
	return Snapshots(conn).Follow(ctx, func(row bus.Row[configv1.Snapshot]) {
		cfg, err := FromSnapshot(row)
		if err != nil {
			log.Error("the published configuration is unreadable", "error", err)
			return
		}
		if !withKeys || conn.Persist(ctx, "read the models' keys", func() error { return cfg.ReadKeys(ctx, conn) }) == nil {
			l.Set(cfg)
		}
	})
}
