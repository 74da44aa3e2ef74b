package people

import (
	"context"

	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
)

// Recheck is RecheckPerson for an id.
func (s *Service) Recheck(ctx context.Context, id string) error {
	return s.RecheckPerson(ctx, &authv1.RecheckRequest{Principal: caller.UserPrefix + id})
}
