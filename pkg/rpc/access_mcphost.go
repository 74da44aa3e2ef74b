package rpc

import mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"

var mcphostGrants = []grant{
	forAdmins(MCPHost,
		mcphostv1.HostService_ListServers_FullMethodName,
		mcphostv1.HostService_Reload_FullMethodName,
		mcphostv1.HostService_Restart_FullMethodName,
		mcphostv1.HostService_ReadLog_FullMethodName,
		mcphostv1.HostService_Diagnose_FullMethodName,
		mcphostv1.HostService_BeginLogin_FullMethodName,
		mcphostv1.HostService_FinishLogin_FullMethodName,
		mcphostv1.HostService_Logout_FullMethodName,
	),
}
