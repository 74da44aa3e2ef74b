package agentruntime

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"fmt"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/secret"
)

const (
	webhookKeyName  = "webhook-key"
	webhookKeyBytes = 32
)

// webhookSeal encrypts webhooks, whose addresses can be as secret as their
// tokens, and binds each to its task. The vault keeps the one key of all replicas.
type webhookSeal struct {
	vault vaultv1.VaultServiceClient
	known atomic.Pointer[cipher.AEAD]
}

func (s *webhookSeal) seal(ctx context.Context, task string, hook *taskv1.Webhook) ([]byte, error) {
	aead, err := s.cipher(ctx)
	if err != nil {
		return nil, err
	}
	plain, err := proto.Marshal(hook)
	return aead.Seal(nil, nil, plain, []byte(task)), err
}

func (s *webhookSeal) open(ctx context.Context, stored *taskv1.StoredWebhook) (*taskv1.Webhook, error) {
	aead, err := s.cipher(ctx)
	if err != nil {
		return nil, err
	}
	plain, err := aead.Open(nil, nil, stored.GetSealed(), []byte(stored.GetTask()))
	if err != nil {
		return nil, fmt.Errorf("decrypt a webhook of task %s: %w", stored.GetTask(), err)
	}
	hook := &taskv1.Webhook{}
	return hook, proto.Unmarshal(plain, hook)
}

func (s *webhookSeal) cipher(ctx context.Context) (cipher.AEAD, error) {
	if aead := s.known.Load(); aead != nil {
		return *aead, nil
	}
	key, err := secret.OwnKey(ctx, s.vault, webhookKeyName, webhookKeyBytes)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err == nil {
		s.known.Store(&aead)
	}
	return aead, err
}
