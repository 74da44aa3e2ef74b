package rpc

import (
	"github.com/parley-agents/parley/pkg/caller"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	remotev1 "github.com/parley-agents/parley/pkg/gen/parley/remote/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	webv1 "github.com/parley-agents/parley/pkg/gen/parley/web/v1"
	workspacev1 "github.com/parley-agents/parley/pkg/gen/parley/workspace/v1"
)

// access says which service may call which method, and for whom. All else is refused.
var access = byMethod(peopleGrants(), oauthGrants(), shellGrants(), chatGrants(), agentsGrants(), trailGrants(), hostGrants(), keeperGrants(), []grant{
	{from: []string{Gateway}, as: nobody, methods: []string{webv1.WebService_Serve_FullMethodName}},
	{from: []string{Dashboard}, as: caller.IsAdmin, methods: []string{systemv1.SystemService_Status_FullMethodName}},
	{from: []string{Dashboard}, as: nobody, methods: []string{systemv1.HealthService_Check_FullMethodName}},
	{from: []string{Auth}, as: nobody, methods: []string{systemv1.SystemService_GetAddress_FullMethodName}},
	{from: []string{Vault}, as: nobody, methods: []string{vaultv1.HolderService_Forget_FullMethodName}},
	{from: []string{Gateway}, as: nobody, methods: []string{
		systemv1.HealthService_Check_FullMethodName,
		authv1.AuthService_Verify_FullMethodName,
	}},
	{from: []string{Gateway}, as: atADoor, cli: Runtime, methods: []string{
		runtimev1.RuntimeService_Ask_FullMethodName,
	}},
	{from: []string{Gateway}, as: outsider, methods: []string{
		registryv1.RegistryService_ListRepublished_FullMethodName,
		registryv1.RegistryService_Call_FullMethodName,
		registryv1.RegistryService_Deliver_FullMethodName,
	}},
	{from: []string{Runtime}, as: anybody, methods: []string{
		registryv1.RegistryService_ListTools_FullMethodName,
		registryv1.RegistryService_Call_FullMethodName,
	}},
	{from: []string{Runtime}, as: nobody, methods: []string{
		registryv1.RegistryService_CancelCall_FullMethodName,
		registryv1.RegistryService_CompleteCall_FullMethodName,
	}},
	{from: []string{Runtime}, as: nobody, methods: []string{
		workspacev1.WorkspaceService_ReadInstructions_FullMethodName,
		authv1.AuthService_Recheck_FullMethodName,
	}},
	// Only the gate reaches a tool.
	{from: []string{Registry}, as: anybody, methods: []string{
		toolv1.ToolProviderService_Call_FullMethodName,
	}},
	{from: []string{Registry}, as: nobody, methods: []string{
		toolv1.ToolProviderService_ListTools_FullMethodName,
		toolv1.ToolProviderService_Abandon_FullMethodName,
		authv1.AuthService_Recheck_FullMethodName,
	}},
	{from: []string{Runtime, Registry, MCPHost}, as: nobody, methods: []string{
		vaultv1.VaultService_Read_FullMethodName,
	}},
	{from: []string{MCPHost, Audit}, as: nobody, methods: []string{
		vaultv1.VaultService_ReadOwn_FullMethodName,
		vaultv1.VaultService_WriteOwn_FullMethodName,
	}},
	forAdmins(Runtime,
		runtimev1.RuntimeService_ListThreads_FullMethodName,
		runtimev1.RuntimeService_ReadThread_FullMethodName,
		runtimev1.RuntimeService_CancelThread_FullMethodName,
		runtimev1.RuntimeService_ListModels_FullMethodName,
	),
	forAdmins(Registry,
		registryv1.RegistryService_ListTools_FullMethodName,
		registryv1.RegistryService_Call_FullMethodName,
		registryv1.RegistryService_AcceptTool_FullMethodName,
		registryv1.ApprovalService_ListApprovals_FullMethodName,
		registryv1.ApprovalService_Decide_FullMethodName,
		registryv1.ApprovalService_ListRules_FullMethodName,
		registryv1.ApprovalService_ForgetRule_FullMethodName,
	),
	forAdmins(Auth,
		authv1.AuthService_MintToken_FullMethodName,
		authv1.AuthService_ListTokens_FullMethodName,
		authv1.AuthService_RevokeToken_FullMethodName,
	),
	forAdmins(Vault,
		vaultv1.VaultService_Set_FullMethodName,
		vaultv1.VaultService_List_FullMethodName,
		vaultv1.VaultService_Remove_FullMethodName,
		vaultv1.VaultService_Rotate_FullMethodName,
	),
	forAdmins(Audit,
		auditv1.AuditService_List_FullMethodName,
		auditv1.AuditService_Tail_FullMethodName,
		auditv1.AuditService_Export_FullMethodName,
		auditv1.AuditService_Verify_FullMethodName,
		auditv1.AuditService_GetReader_FullMethodName,
	),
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
	),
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
	{from: []string{Outbound}, as: nobody, methods: []string{
		vaultv1.VaultService_Read_FullMethodName,
	}},
	{from: []string{Outbound, Registry}, as: nobody, methods: []string{
		vaultv1.VaultService_Scan_FullMethodName,
	}},
	forAdmins(Outbound,
		remotev1.RemoteService_Check_FullMethodName,
	),
	{from: []string{Gateway}, as: outsiderAtADoor, methods: []string{
		taskv1.TaskService_Follow_FullMethodName,
		taskv1.TaskService_GetTask_FullMethodName,
		taskv1.TaskService_ListTasks_FullMethodName,
		taskv1.TaskService_CancelTask_FullMethodName,
		taskv1.TaskService_SetWebhook_FullMethodName,
		taskv1.TaskService_ListWebhooks_FullMethodName,
		taskv1.TaskService_DeleteWebhook_FullMethodName,
	}},
	// Webhooks are stored encrypted.
	{from: []string{Runtime}, as: nobody, methods: []string{
		vaultv1.VaultService_ReadOwn_FullMethodName,
		vaultv1.VaultService_WriteOwn_FullMethodName,
	}},
})
