// Package agentruntime runs agents' turns.
//
// A turn is a fold over its thread's journal, so any replica can take it up at
// any step. A model's calls are on disk before they are made, and are made
// through the gate under ids that come from their place in the journal: asking
// again is always safe. A turn that waits holds no goroutine and no memory.
package agentruntime

import (
	"context"
	"errors"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/model"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/telemetry"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// Service is the agent runtime.
type Service struct {
	deps       service.Deps
	means      *means
	threads    *threadIndex
	unanswered *unanswered
	tasks      *taskAPI
	sweeper    *sweeper
}

// means is what every worker works with.
type means struct {
	store       journal.Store
	config      *config.Live
	log         hclog.Logger
	audit       *auditlog.Writer
	secrets     *secret.Resolver
	telemetry   *telemetry.Recorder
	registry    registryv1.RegistryServiceClient
	models      *model.Client
	setups      *setups
	budgets     budgets
	credentials *credentials
	restored    journal.Restored
}

// New builds the runtime.
func New(deps service.Deps) *Service {
	store := journal.Store{Bus: deps.Bus}
	registry := registryv1.NewRegistryServiceClient(deps.RPC.Conn(rpc.Registry))
	m := &means{
		store: store, config: deps.Config, log: deps.Log, audit: deps.Audit, secrets: deps.Secrets, registry: registry,
		telemetry: deps.Telemetry, models: model.NewClient(), setups: newSetups(deps, registry),
		budgets: budgets{table: bus.NewTable[threadv1.Spent](deps.Bus, "budgets")}, credentials: newCredentials(deps),
	}
	threads, unanswered := &threadIndex{store: store}, newUnanswered(deps)
	turns := &api{deps: deps, store: store, threads: threads, unanswered: unanswered}
	runtimev1.RegisterRuntimeServiceServer(deps.RPC, turns)
	toolv1.RegisterToolProviderServiceServer(deps.RPC, &provider{deps: deps, store: store})
	tasks := newTaskAPI(turns)
	return &Service{deps: deps, means: m, threads: threads, unanswered: unanswered, tasks: tasks, sweeper: newSweeper(deps, store, tasks.webhooks)}
}

// Run works until ctx ends. The turns that it leaves go on at another replica,
// or after a restart.
func (s *Service) Run(ctx context.Context) (err error) {
	m := s.means
	defer m.models.Close()
	if err := errors.Join(m.store.Ensure(ctx), m.budgets.table.Ensure(ctx), s.unanswered.load(ctx), s.tasks.webhooks.table.Ensure(ctx)); err != nil {
		return err
	}
	if m.restored, err = m.store.Restored(ctx); err != nil {
		return err
	}
	if err := s.threads.open(s.deps.Home.Data("index")); err != nil {
		return err
	}
	defer s.threads.index.Close()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return newDispatcher(m).run(ctx) })
	group.Go(func() error { return s.unanswered.follow(ctx) })
	group.Go(func() error { return s.tasks.run(ctx) })
	group.Go(func() error { s.threads.follow(ctx, m.log); return nil })
	group.Go(func() error { s.sweeper.run(ctx); return nil })
	group.Go(func() error { s.wakeRestored(ctx); return nil })
	group.Go(func() error { wakeThreads(ctx, m.store); return nil })
	group.Go(func() error { runSchedules(ctx, m.store, m.config, m.log); return nil })
	group.Go(func() error { announceTools(ctx, s.deps); return nil })
	s.deps.RPC.Ready()
	return group.Wait()
}
