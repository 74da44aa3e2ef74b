package rpc

import authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"

func oauthGrants() []grant {
	return []grant{
		forAdmins(Auth,
			authv1.OAuthService_ListClients_FullMethodName,
			authv1.OAuthService_ForgetClient_FullMethodName,
			authv1.OAuthService_ListConsents_FullMethodName,
			authv1.OAuthService_GetConsent_FullMethodName,
			authv1.OAuthService_DecideConsent_FullMethodName,
		),
		// The browser that waits has a cookie of the request's own.
		{from: []string{Dashboard}, as: nobody, methods: []string{authv1.OAuthService_GetConsent_FullMethodName}},
	}
}
