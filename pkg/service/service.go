// Package service gives every service its one shape, and runs it the same way
// alone or beside the others.
package service

import (
	"context"

	"github.com/hashicorp/go-hclog"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/pkg/telemetry"
)

// Service is what a service's New returns, having registered its contracts
// and done no I/O.
type Service interface {
	// Run is called once a configuration is in force. It calls Deps.RPC.Ready
	// when it can answer, and blocks until ctx ends and its work has stopped.
	Run(ctx context.Context) error
}

// Deps is all that a service is given.
type Deps struct {
	Home    home.Dir
	Log     hclog.Logger
	Bus     *bus.Conn
	RPC     rpc.Node
	Config  *config.Live
	Audit   *auditlog.Writer
	Secrets *secret.Resolver
	// Telemetry is nil, and still usable, unless traces or metrics are on.
	Telemetry *telemetry.Recorder
	// Private lists the files and folders outside Home that no child may see.
	Private []string
	// Services names every service of the deployment.
	Services []string
	// Listening is told the address at which the gateway can be reached.
	Listening func(url string)
}

// Spec is one row of the table of services.
type Spec struct {
	Name string
	New  func(Deps) Service
}

// Named makes a Spec from a service's constructor.
func Named[S Service](name string, build func(Deps) S) Spec {
	return Spec{Name: name, New: func(d Deps) Service { return build(d) }}
}

// Names lists the services in specs.
func Names(specs []Spec) []string {
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	return names
}
