package rpc

import (
	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
)

func authGrants() []grant {
	return []grant{
		forAdmins(Auth,
			authv1.AuthService_MintToken_FullMethodName,
			authv1.AuthService_ListTokens_FullMethodName,
			authv1.AuthService_RevokeToken_FullMethodName,
			authv1.OAuthService_ListClients_FullMethodName,
			authv1.OAuthService_ForgetClient_FullMethodName,
			authv1.OAuthService_ListConsents_FullMethodName,
			authv1.OAuthService_GetConsent_FullMethodName,
			authv1.OAuthService_DecideConsent_FullMethodName,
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
		{from: []string{Gateway}, as: nobody, methods: []string{authv1.AuthService_Verify_FullMethodName}},
		{from: []string{Runtime}, as: nobody, methods: []string{authv1.AuthService_Recheck_FullMethodName}},
		{from: []string{Registry}, as: nobody, methods: []string{authv1.AuthService_Recheck_FullMethodName}},
		// The browser that waits has a cookie of the request's own.
		{from: []string{Dashboard}, as: nobody, methods: []string{authv1.OAuthService_GetConsent_FullMethodName}},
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
	}
}
