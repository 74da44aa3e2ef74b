package rpc

import (
	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
)

func peopleGrants() []grant {
	return []grant{
		forAdmins(Auth,
			authv1.PeopleService_AddUser_FullMethodName,
			authv1.PeopleService_ListUsers_FullMethodName,
			authv1.PeopleService_UpdateUser_FullMethodName,
			authv1.PeopleService_RemoveUser_FullMethodName,
			authv1.PeopleService_MakeLoginLink_FullMethodName,
			authv1.PeopleService_ListSessions_FullMethodName,
			authv1.PeopleService_RevokeSession_FullMethodName,
		),
		forPeople(
			authv1.PeopleService_ListSessions_FullMethodName,
			authv1.PeopleService_RevokeSession_FullMethodName,
			authv1.PeopleService_ChangePassword_FullMethodName,
		),
		{from: []string{Dashboard}, as: nobody, methods: []string{
			authv1.PeopleService_ReadLoginLink_FullMethodName,
			authv1.PeopleService_RedeemLoginLink_FullMethodName,
			authv1.PeopleService_SignIn_FullMethodName,
			authv1.PeopleService_VerifySession_FullMethodName,
			authv1.PeopleService_SignOut_FullMethodName,
		}},
		{from: []string{Dashboard}, as: caller.IsAdmin, methods: []string{
			authv1.MagicLinkService_ReadMagicLink_FullMethodName,
			authv1.MagicLinkService_SupplyCredential_FullMethodName,
			authv1.MagicLinkService_RevealToken_FullMethodName,
		}},
		// A tool's edit is in force everywhere before its result is told.
		{from: []string{Config}, as: caller.IsAdmin, methods: []string{systemv1.SystemService_Status_FullMethodName}},
		// A magic link takes a value into the vault.
		{from: []string{Auth}, as: caller.IsAdmin, methods: []string{vaultv1.VaultService_Set_FullMethodName}},
	}
}
