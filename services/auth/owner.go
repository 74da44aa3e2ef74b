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
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/keyfile"
)

// ensureOwner makes the token in this home's file a valid owner token.
//
// A home keeps its token's id for good, in a file of its own. So a new token
// takes the row of the one that was deleted, and a replica with another home
// does not lock this one's owner out.
func (s *Service) ensureOwner(ctx context.Context) error {
	path := s.deps.Home.OwnerToken()
	err := keyfile.Locked(ctx, path, func() error {
		id, err := keepOrWrite(s.deps.Home.Data("owner.id"), newID(), func(id string) bool { return idOf(newToken(id)) != "" })
		if err != nil {
			return err
		}
		token, err := keepOrWrite(path, newToken(id), func(token string) bool { return idOf(token) == id })
		if err != nil {
			return err
		}
		return s.deps.Bus.Persist(ctx, "store the owner token's hash", func() error { return s.admitOwner(ctx, token) })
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

func (s *Service) admitOwner(ctx context.Context, token string) error {
	row, err := s.tokens.Get(ctx, idOf(token))
	if err != nil || bytes.Equal(row.Value.GetHash(), hashOf(token)) {
		return err
	}
	if err := s.deps.Audit.Write(ctx, auditlog.Record{Action: "token.owner", Target: row.Key}); err != nil {
		return err
	}
	stored := &authv1.StoredToken{Token: &authv1.Token{Id: row.Key, Created: timestamppb.Now()}, Hash: hashOf(token), Owner: true}
	_, err = s.tokens.Put(ctx, row.Key, stored, row.Revision)
	return err
}
