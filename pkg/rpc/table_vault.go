package rpc

import (
	"github.com/parley-agents/parley/pkg/caller"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
)

func vaultGrants() []grant {
	return []grant{
		forAdmins(Vault,
			vaultv1.VaultService_Set_FullMethodName,
			vaultv1.VaultService_List_FullMethodName,
			vaultv1.VaultService_Remove_FullMethodName,
			vaultv1.VaultService_Rotate_FullMethodName,
		),
		{from: []string{Vault}, as: nobody, methods: []string{vaultv1.HolderService_Forget_FullMethodName}},
		{from: []string{Runtime, Registry, MCPHost}, as: nobody, methods: []string{vaultv1.VaultService_Read_FullMethodName}},
		{from: []string{MCPHost, Audit}, as: nobody, methods: []string{
			vaultv1.VaultService_ReadOwn_FullMethodName,
			vaultv1.VaultService_WriteOwn_FullMethodName,
		}},
		{from: []string{Outbound}, as: nobody, methods: []string{vaultv1.VaultService_Read_FullMethodName}},
		{from: []string{Outbound, Registry}, as: nobody, methods: []string{vaultv1.VaultService_Scan_FullMethodName}},
		// Webhooks are stored encrypted.
		{from: []string{Runtime}, as: nobody, methods: []string{
			vaultv1.VaultService_ReadOwn_FullMethodName,
			vaultv1.VaultService_WriteOwn_FullMethodName,
		}},
		// A magic link takes a value into the vault.
		{from: []string{Auth}, as: caller.IsAdmin, methods: []string{vaultv1.VaultService_Set_FullMethodName}},
	}
}
