package rpc

import configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"

func agentsGrants() []grant {
	return []grant{forAdmins(Config,
		configv1.ConfigService_UpdateAgent_FullMethodName,
		configv1.ConfigService_RemoveAgent_FullMethodName,
		configv1.ConfigService_UpdateDeployment_FullMethodName,
	)}
}
