// Package servicetest runs services in a test, around a real NATS server and
// behind the real guard. Services that a test does not name are idle
// stand-ins, through whose Deps it calls the ones that it does.
package servicetest

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/logging"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/pkg/service"
)

// Stack is a running set of services.
type Stack struct {
	// Deps holds what each service was given, by name.
	Deps map[string]service.Deps
	// Stop ends the services and waits for them. The test's end does so too.
	Stop func()
	t    testing.TB
}

// Idle is a service that is ready and does nothing. A test embeds it in a fake.
type Idle struct{ Deps service.Deps }

// Run implements service.Service.
func (i Idle) Run(ctx context.Context) error {
	i.Deps.RPC.Ready()
	<-ctx.Done()
	return nil
}

// Start runs specs in dir, and returns when all are ready. Unless specs has
// the config service, cfg is put in force.
func Start(t testing.TB, dir home.Dir, cfg *config.Config, specs ...service.Spec) *Stack {
	t.Helper()
	given := service.Names(specs)
	s := &Stack{Deps: map[string]service.Deps{}, t: t}
	built := s.run(dir, withStandIns(specs))
	select {
	case <-built:
	case <-time.After(time.Minute):
		t.Fatal("the services were not built")
	}
	conn := s.Deps[rpc.Gateway].Bus
	if !slices.Contains(given, rpc.Audit) {
		s.must(conn.EnsureStream(t.Context(), jetstream.StreamConfig{Name: bus.AuditStream, Subjects: []string{bus.AuditSubject(">")}}))
	}
	if slices.Contains(given, rpc.Config) {
		s.Await(1)
	} else {
		s.must(config.Snapshots(conn).Ensure(t.Context()))
		s.Configure(cfg)
	}
	return s
}

func withStandIns(specs []service.Spec) (all []service.Spec) {
	for _, name := range []string{rpc.Config, rpc.Audit, rpc.Vault, rpc.Auth, rpc.MCPHost, rpc.Outbound, rpc.Registry, rpc.Runtime, rpc.Dashboard, rpc.Gateway} {
		if !slices.Contains(service.Names(specs), name) {
			all = append(all, service.Named(name, func(d service.Deps) Idle { return Idle{d} }))
		}
	}
	return append(all, specs...)
}

// run returns a channel that is closed once every service has been built.
func (s *Stack) run(dir home.Dir, specs []service.Spec) <-chan struct{} {
	s.must(dir.Create())
	built := make(chan struct{})
	for i, spec := range specs {
		specs[i].New = func(d service.Deps) service.Service {
			if s.Deps[spec.Name] = d; len(s.Deps) == len(specs) {
				defer close(built)
			}
			return spec.New(d)
		}
	}
	mask := &secret.Mask{}
	process := service.Process{Specs: specs, Home: dir, Mask: mask, Log: logging.New(s.t.Output(), mask), Listening: func(string) {}}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := process.RunAll(ctx); err != nil {
			s.t.Errorf("services: %v", err)
		}
	})
	s.Stop = func() {
		cancel()
		running.Wait()
	}
	s.t.Cleanup(s.Stop)
	return built
}

// Configure puts cfg in force in every service.
func (s *Stack) Configure(cfg *config.Config) {
	s.t.Helper()
	data, err := json.Marshal(cfg)
	s.must(err)
	row, err := config.Snapshots(s.Deps[rpc.Gateway].Bus).Update(s.t.Context(), config.SnapshotKey,
		func(*configv1.Snapshot) (*configv1.Snapshot, error) { return &configv1.Snapshot{Json: data}, nil })
	s.must(err)
	s.Await(row.Revision)
}

// Await returns once every service is ready and has the configuration's revision.
func (s *Stack) Await(revision uint64) {
	s.t.Helper()
	for name := range s.Deps {
		health := systemv1.NewHealthServiceClient(s.Deps[rpc.Gateway].RPC.Conn(name))
		_, err := health.Check(s.t.Context(), &systemv1.CheckRequest{ConfigRevision: revision})
		s.must(err)
	}
}

// Audited returns the stored audit records of one action.
func (s *Stack) Audited(action string) (records []auditlog.Record) {
	s.t.Helper()
	for msg, err := range s.Deps[rpc.Gateway].Bus.Read(s.t.Context(), bus.AuditStream, ">", 1) {
		s.must(err)
		for line := range bytes.Lines(msg.Data) {
			var r auditlog.Record
			if s.must(json.Unmarshal(line, &r)); r.Action == action {
				records = append(records, r)
			}
		}
	}
	return records
}

func (s *Stack) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Eventually fails the test unless ok comes true within half a minute.
func Eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
