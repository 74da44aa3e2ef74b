package audit

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"sync/atomic"

	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/secret"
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
	seed, err := secret.OwnKey(ctx, k.vault, keyName, ed25519.SeedSize)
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
