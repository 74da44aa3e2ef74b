package toolregistry

import (
	"context"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

// auditable is a call's arguments as the audit trail may keep them. A message to
// a remote agent is audited before its provider refuses it for holding a secret,
// and the trail masks only the secrets that this process has used.
func (r *records) auditable(ctx context.Context, call *registryv1.Record) []byte {
	if call.GetRef().GetProvider() != rpc.Outbound || call.GetEffect() == toolv1.Effect_EFFECT_READ {
		return call.GetArguments()
	}
	switch resp, err := r.vault.Scan(ctx, &vaultv1.ScanRequest{Text: string(call.GetArguments())}); {
	case err != nil:
		return []byte(`{"withheld":"the vault could not check the arguments for secrets"}`)
	case resp.GetFound():
		return []byte(`{"withheld":"the arguments contain a secret"}`)
	}
	return call.GetArguments()
}
