// Package audit owns the audit stream.
package audit

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/service"
)

// Service is the audit service.
type Service struct{ deps service.Deps }

// New returns the service.
func New(deps service.Deps) *Service { return &Service{deps: deps} }

// Run implements service.Service.
func (s *Service) Run(ctx context.Context) error {
	err := s.deps.Bus.EnsureStream(ctx, jetstream.StreamConfig{
		Name: bus.AuditStream, Subjects: []string{bus.AuditSubject(">")}, DenyDelete: true, DenyPurge: true,
	})
	if err != nil {
		return err
	}
	s.deps.RPC.Ready()
	<-ctx.Done()
	return nil
}
