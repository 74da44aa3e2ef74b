package vault

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/secret"
)

const maxValue = 256 << 10

func checkSize(value []byte) error {
	if len(value) > maxValue {
		return status.Errorf(codes.InvalidArgument, "the value is %d bytes, and a secret is at most %d KiB", len(value), maxValue>>10)
	}
	return nil
}

func (s *Service) Set(ctx context.Context, req *vaultv1.SetRequest) (*vaultv1.SetResponse, error) {
	if err := secret.CheckName(req.GetName()); err != nil {
		return nil, err
	}
	if err := checkSize(req.GetValue()); err != nil {
		return nil, err
	}
	if len(req.GetValue()) == 0 {
		return nil, status.Errorf(codes.InvalidArgument, "the value is empty, so nothing was changed; `parley vault remove %s` removes a secret", req.GetName())
	}
	if err := s.deps.Audit.Write(ctx, auditlog.By(req.GetCaller(), "vault.set", req.GetName())); err != nil {
		return nil, err
	}
	defer s.announce(ctx, req.GetName())
	_, err := s.store.put(ctx, address{shared, req.GetName()}, req.GetValue(), func(uint64) error { return nil })
	return &vaultv1.SetResponse{}, err
}

func (s *Service) Remove(ctx context.Context, req *vaultv1.RemoveRequest) (*vaultv1.RemoveResponse, error) {
	if err := secret.CheckName(req.GetName()); err != nil {
		return nil, err
	}
	at := address{shared, req.GetName()}
	row, err := s.store.secrets.Get(ctx, at.key())
	if err != nil {
		return nil, err
	}
	if row.Value == nil {
		return nil, notFound(at.name)
	}
	if err := s.deps.Audit.Write(ctx, auditlog.By(req.GetCaller(), "vault.remove", at.name)); err != nil {
		return nil, err
	}
	defer s.announce(ctx, at.name)
	return &vaultv1.RemoveResponse{}, s.store.remove(ctx, at)
}

func (s *Service) List(ctx context.Context, _ *vaultv1.ListRequest) (*vaultv1.ListResponse, error) {
	rows, err := s.store.list(ctx, shared)
	if err != nil {
		return nil, err
	}
	var secrets []*vaultv1.Secret
	for at, row := range rows {
		secrets = append(secrets, &vaultv1.Secret{Name: at.name, KeyVersion: row.GetKeyVersion(), Updated: row.GetUpdated()})
	}
	slices.SortFunc(secrets, func(a, b *vaultv1.Secret) int { return strings.Compare(a.GetName(), b.GetName()) })
	return &vaultv1.ListResponse{Secrets: secrets}, nil
}

func notFound(name string) error {
	return status.Errorf(codes.NotFound, "the vault has no secret %.128s; `parley vault list` shows what it has", name)
}
