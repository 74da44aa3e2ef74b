package secret

import (
	"context"
	"crypto/rand"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
)

// OwnKey returns a key that the vault keeps for all of a service's replicas. If
// there is none it makes one of size random bytes; whoever writes first wins.
func OwnKey(ctx context.Context, vault vaultv1.VaultServiceClient, name string, size int) ([]byte, error) {
	for {
		kept, err := vault.ReadOwn(ctx, &vaultv1.ReadOwnRequest{Name: name})
		if err != nil || kept.GetRevision() > 0 {
			return kept.GetValue(), err
		}
		key := make([]byte, size)
		rand.Read(key)
		if _, err := vault.WriteOwn(ctx, &vaultv1.WriteOwnRequest{Name: name, Value: key}); status.Code(err) != codes.Aborted {
			return key, err
		}
	}
}
