package audit

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
)

const keyName = "signing-key"

// signingKey is the one key of all replicas. The vault keeps its seed.
type signingKey struct {
	vault vaultv1.VaultServiceClient
	known atomic.Pointer[ed25519.PrivateKey]
}

func (k *signingKey) get(ctx context.Context) (ed25519.PrivateKey, error) {
	if key := k.known.Load(); key != nil {
		return *key, nil
	}
	seed, err := k.seed(ctx)
	if status.Code(err) == codes.Aborted { // someone else made it first
		seed, err = k.seed(ctx)
	}
	if err == nil && len(seed) != ed25519.SeedSize {
		err = fmt.Errorf("it has %d bytes", len(seed))
	}
	if err != nil {
		return nil, fmt.Errorf("get the audit trail's signing key from the vault: %w", err)
	}
	key := ed25519.NewKeyFromSeed(seed)
	k.known.Store(&key)
	return key, nil
}

func (k *signingKey) seed(ctx context.Context) ([]byte, error) {
	kept, err := k.vault.ReadOwn(ctx, &vaultv1.ReadOwnRequest{Name: keyName})
	if err != nil || kept.GetRevision() > 0 {
		return kept.GetValue(), err
	}
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	_, err = k.vault.WriteOwn(ctx, &vaultv1.WriteOwnRequest{Name: keyName, Value: seed})
	return seed, err
}
