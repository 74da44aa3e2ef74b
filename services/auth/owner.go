package auth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/keyfile"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

// ensureOwner makes the token in this home's file a valid owner token.
//
// A home keeps its token's id for good, in a file of its own. So a new token
// takes the row of the one that was deleted, and a replica with another home
// does not lock this one's owner out.
func (s *Service) ensureOwner(ctx context.Context) error {
	err := keyfile.Locked(ctx, s.deps.Home.OwnerToken(), func() error {
		id, err := keepOrWrite(s.deps.Home.Data("owner.id"), tokenstore.NewID(), func(id string) bool { return tokenstore.IDOf(tokenstore.NewToken(id)) != "" })
		if err != nil {
			return err
		}
		return s.admitOwner(ctx, id)
	})
	if err != nil {
		return fmt.Errorf("make the owner token: %w", err)
	}
	return nil
}

// keepOrWrite returns the file's line if it is good, and otherwise writes fresh.
func keepOrWrite(path, fresh string, good func(string) bool) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if line := strings.TrimSpace(string(data)); good(line) {
		return line, nil
	}
	return fresh, keyfile.Write(path, []byte(fresh+"\n"))
}

// admitOwner keeps the token in the file unless it was revoked, and stores its hash.
func (s *Service) admitOwner(ctx context.Context, id string) error {
	var row bus.Row[authv1.StoredToken]
	err := s.deps.Bus.Persist(ctx, "read the owner token's hash", func() (err error) {
		row, err = s.tokens.Get(ctx, id)
		return err
	})
	if err != nil {
		return err
	}
	revoked := row.Value == nil && row.Revision > 0
	token, err := keepOrWrite(s.deps.Home.OwnerToken(), tokenstore.NewToken(id), func(token string) bool { return tokenstore.IDOf(token) == id && !revoked })
	if err != nil || bytes.Equal(row.Value.GetHash(), tokenstore.Hash(token)) {
		return err
	}
	return s.deps.Bus.Persist(ctx, "store the owner token's hash", func() error { return s.storeOwner(ctx, token) })
}

func (s *Service) storeOwner(ctx context.Context, token string) error {
	id := tokenstore.IDOf(token)
	if err := s.deps.Audit.Write(ctx, auditlog.Record{Action: "token.owner", Target: id}); err != nil {
		return err
	}
	_, err := s.tokens.Update(ctx, id, func(*authv1.StoredToken) (*authv1.StoredToken, error) {
		return &authv1.StoredToken{Token: &authv1.Token{Id: id, Created: timestamppb.Now()}, Hash: tokenstore.Hash(token), Owner: true}, nil
	})
	return err
}
