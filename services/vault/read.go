package vault

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

const maxOwnName = 1024

// record puts a service's use of a secret in the audit trail.
func (s *Service) record(ctx context.Context, action string, at address, outcome string) error {
	peer := rpc.Peer(ctx)
	return s.deps.Audit.Write(ctx, auditlog.Record{Action: action, Caller: peer, Principal: "service:" + peer, Target: at.String(), Outcome: outcome})
}

func (s *Service) Read(ctx context.Context, req *vaultv1.ReadRequest) (*vaultv1.ReadResponse, error) {
	at := address{shared, req.GetName()}
	if err := s.admit(ctx, at); err != nil {
		return nil, err
	}
	value, revision, err := s.release(ctx, "vault.read", at)
	if err != nil {
		return nil, err
	}
	if revision == 0 {
		return nil, s.missing(ctx, at)
	}
	s.missed.Remove(miss{rpc.Peer(ctx), at.name})
	return &vaultv1.ReadResponse{Value: value}, nil
}

func (s *Service) admit(ctx context.Context, at address) error {
	allowed, err := s.mayRead(ctx, rpc.Peer(ctx), at.name)
	if allowed || err != nil {
		return err
	}
	if err := s.record(ctx, "vault.read", at, "denied"); err != nil {
		return err
	}
	return status.Errorf(codes.PermissionDenied, "the configuration of %s does not refer to ${vault:%.128s}", rpc.Peer(ctx), at.name)
}

// release is the only way out for a value. It returns revision 0 if there is none.
func (s *Service) release(ctx context.Context, action string, at address) (value []byte, revision uint64, err error) {
	value, revision, err = s.store.get(ctx, at)
	if revision == 0 {
		return nil, 0, err
	}
	outcome := "ok"
	if err != nil {
		outcome = "damaged"
	}
	if err := s.record(ctx, action, at, outcome); err != nil {
		return nil, 0, err
	}
	return value, revision, err
}

// missing records only the first of a run of reads that find nothing, since
// services keep asking for keys that may appear.
func (s *Service) missing(ctx context.Context, at address) error {
	if m := (miss{rpc.Peer(ctx), at.name}); !s.missed.Contains(m) {
		if err := s.record(ctx, "vault.read", at, "not_found"); err != nil {
			return err
		}
		s.missed.Add(m, struct{}{})
	}
	return notFound(at.name)
}

func (s *Service) ReadOwn(ctx context.Context, req *vaultv1.ReadOwnRequest) (*vaultv1.ReadOwnResponse, error) {
	value, revision, err := s.release(ctx, "vault.read_own", address{rpc.Peer(ctx), req.GetName()})
	if err != nil {
		return nil, err
	}
	return &vaultv1.ReadOwnResponse{Value: value, Revision: revision}, nil
}

func (s *Service) WriteOwn(ctx context.Context, req *vaultv1.WriteOwnRequest) (*vaultv1.WriteOwnResponse, error) {
	at := address{rpc.Peer(ctx), req.GetName()}
	if at.name == "" || len(at.name) > maxOwnName {
		return nil, status.Errorf(codes.InvalidArgument, "a secret's name is 1 to %d bytes", maxOwnName)
	}
	if err := checkSize(req.GetValue()); err != nil {
		return nil, err
	}
	revision, err := s.store.put(ctx, at, req.GetValue(), func(current uint64) error {
		if current != req.GetRevision() {
			return status.Errorf(codes.Aborted, "%s is at revision %d, not %d; read it again", at, current, req.GetRevision())
		}
		return s.record(ctx, "vault.write_own", at, "")
	})
	return &vaultv1.WriteOwnResponse{Revision: revision}, err
}
