package service

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/bus/embedded"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/identity"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/pkg/telemetry"
)

// Process runs one service of a table, or all of them.
type Process struct {
	Specs     []Spec
	Home      home.Dir
	Log       hclog.Logger
	Mask      *secret.Mask
	Listening func(url string)
}

func (p Process) deps(log hclog.Logger, conn *bus.Conn, node rpc.Node, recorder *telemetry.Recorder) Deps {
	return Deps{Home: p.Home, Log: log, Bus: conn, RPC: node, Telemetry: recorder, Services: Names(p.Specs), Listening: p.Listening}
}

// RunAll runs every service around an embedded NATS server, until ctx ends or
// one of them fails. They stop in the reverse of the table's order.
func (p Process) RunAll(ctx context.Context) error {
	recorders, err := telemetry.Start(ctx, p.Log)
	if err != nil {
		return err
	}
	defer recorders.Stop(ctx)
	server, err := embedded.Start(p.Home.Data(), p.Log.Named("nats"))
	if err != nil {
		return err
	}
	defer server.Stop()

	var local rpc.Local
	var instances []*instance
	for _, spec := range p.Specs {
		log := p.Log.Named(spec.Name)
		conn, err := server.Connect(spec.Name, log)
		if err != nil {
			return err
		}
		defer conn.Close()
		instances = append(instances, newInstance(spec, p.deps(log, conn, local.Node(spec.Name, log), recorders.For(spec.Name)), p.Mask))
	}
	return runInOrder(ctx, instances)
}

func runInOrder(ctx context.Context, instances []*instance) error {
	running, failed := context.WithCancel(ctx)
	defer failed()
	var stops []func() error
	for _, in := range instances {
		own, cancel := context.WithCancel(context.WithoutCancel(ctx))
		done := make(chan error, 1)
		go func() {
			done <- in.run(own)
			failed()
		}()
		stops = append(stops, func() error {
			cancel()
			return <-done
		})
	}
	<-running.Done()
	var errs []error
	for _, stop := range slices.Backward(stops) {
		errs = append(errs, stop())
	}
	return errors.Join(errs...)
}

// Split says how a service that runs alone reaches the others.
type Split struct {
	NATS string
	// Credentials is the folder that `parley certs init` wrote.
	Credentials string
	// Address is where its gRPC listens; empty chooses one.
	Address string
}

// RunOne runs one service against a NATS server, until ctx ends.
func (p Process) RunOne(ctx context.Context, spec Spec, split Split) error {
	credentials, err := filepath.Abs(split.Credentials)
	if err != nil {
		return err
	}
	id, err := identity.Load(credentials, spec.Name)
	if err != nil {
		return err
	}
	recorders, err := telemetry.Start(ctx, p.Log)
	if err != nil {
		return err
	}
	defer recorders.Stop(ctx)
	log := p.Log.Named(spec.Name)
	conn, err := id.Connect(split.NATS, log)
	if err != nil {
		return err
	}
	defer conn.Close()
	node := rpc.NewRemote(spec.Name, split.Address, id.TLS(), conn, log)
	defer node.Close()
	deps := p.deps(log, conn, node, recorders.For(spec.Name))
	deps.Private = []string{credentials}
	return newInstance(spec, deps, p.Mask).run(ctx)
}
