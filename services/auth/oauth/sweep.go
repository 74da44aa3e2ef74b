package oauth

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

const sweepEvery = time.Minute

// Sweep drops the sign-ins and clients that have expired. Replicas may sweep at once.
func (s *Server) Sweep(ctx context.Context) error {
	return errors.Join(s.sweepSignIns(ctx), s.sweepClients(ctx))
}

func (s *Server) sweepSignIns(ctx context.Context) error {
	expired := func(token *authv1.Token) bool { return tokenstore.CheckLive(token, s.now()) != nil }
	for row, err := range s.tokens.List(ctx, tokenstore.ByEnd) {
		if err != nil || !expired(row.Value.GetToken()) {
			return err
		}
		if _, err := s.drop(ctx, row.Key, expired); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) sweepClients(ctx context.Context) error {
	for row, err := range s.clients.table.List(ctx, clientsByEnd) {
		if err != nil || !s.isDue(row) {
			return err
		}
		if err := s.sweepClient(ctx, row.Key); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) isDue(row clientRow) bool {
	return row.Value != nil && !s.now().Before(row.Value.GetClient().GetExpires().AsTime())
}

// sweepClient keeps a client that holds a token for another term.
func (s *Server) sweepClient(ctx context.Context, key string) error {
	row, err := s.clients.table.Get(ctx, key)
	if err != nil || !s.isDue(row) {
		return err
	}
	held, err := s.tokens.Count(ctx, tokenstore.OfClient(row.Value.GetClient().GetId()))
	if err != nil {
		return err
	}
	if held[0] == 0 || row.Value.GetClient().GetAllowed() == nil {
		return s.clients.replace(ctx, row, nil)
	}
	row.Value.Client.Expires = timestamppb.New(s.now().Add(idleFor))
	return s.clients.replace(ctx, row, row.Value)
}
