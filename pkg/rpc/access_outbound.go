package rpc

import (
	remotev1 "github.com/parley-agents/parley/pkg/gen/parley/remote/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
)

var outboundGrants = []grant{
	{from: []string{Outbound}, as: nobody, methods: []string{
		vaultv1.VaultService_Read_FullMethodName,
		vaultv1.VaultService_Scan_FullMethodName,
	}},
	forAdmins(Outbound,
		remotev1.RemoteService_Check_FullMethodName,
	),
}
