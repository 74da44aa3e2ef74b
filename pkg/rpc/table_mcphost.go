package rpc

import (
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	workspacev1 "github.com/parley-agents/parley/pkg/gen/parley/workspace/v1"
)

func mcpHostGrants() []grant {
	return []grant{
		forAdmins(MCPHost,
			workspacev1.WorkspaceService_OpenWorkspace_FullMethodName,
			mcphostv1.HostService_ListServers_FullMethodName,
			mcphostv1.HostService_Reload_FullMethodName,
			mcphostv1.HostService_Restart_FullMethodName,
			mcphostv1.HostService_ReadLog_FullMethodName,
			mcphostv1.HostService_Diagnose_FullMethodName,
			mcphostv1.HostService_BeginLogin_FullMethodName,
			mcphostv1.HostService_FinishLogin_FullMethodName,
			mcphostv1.HostService_Logout_FullMethodName,
		),
		{from: []string{Runtime}, as: nobody, methods: []string{workspacev1.WorkspaceService_ReadInstructions_FullMethodName}},
		// Replicas of mcp-host have a contract of their own. With ToolProviderService
		// they could also call the other providers' tools, past the gate.
		{from: []string{MCPHost}, as: nobody, methods: []string{
			mcphostv1.PeerService_Peek_FullMethodName,
			mcphostv1.PeerService_Run_FullMethodName,
		}},
	}
}
