package rpc

import (
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

func configGrants() []grant {
	return []grant{
		forAdmins(Config,
			configv1.ConfigService_Sync_FullMethodName,
			configv1.ConfigService_ListAgents_FullMethodName,
			configv1.ConfigService_AddAgent_FullMethodName,
			configv1.ConfigService_PublishAgent_FullMethodName,
			configv1.ConfigService_UnpublishAgent_FullMethodName,
			configv1.ConfigService_SetDoor_FullMethodName,
			configv1.ConfigService_SetDefaultModel_FullMethodName,
			configv1.ConfigService_AddServer_FullMethodName,
			configv1.ConfigService_RemoveServer_FullMethodName,
			configv1.ConfigService_ReviewProject_FullMethodName,
			configv1.ConfigService_TrustProject_FullMethodName,
			configv1.ConfigService_UpdateAgent_FullMethodName,
			configv1.ConfigService_RemoveAgent_FullMethodName,
			configv1.ConfigService_UpdateDeployment_FullMethodName,
		),
	}
}
