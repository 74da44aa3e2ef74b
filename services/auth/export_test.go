package auth

import "context"

// Build is New with a network and a clock of the test's own.
var Build = build

// Sweep does now what Run does each minute.
func (s *Service) Sweep(ctx context.Context) error { return s.oauth.Sweep(ctx) }
