package rpc

import (
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	workspacev1 "github.com/parley-agents/parley/pkg/gen/parley/workspace/v1"
)

// The names of the services, as their certificates carry them.
const (
	Gateway  = "inbound-gateway"
	Runtime  = "agent-runtime"
	Registry = "tool-registry"
	MCPHost  = "mcp-host"
	Outbound = "a2a-outbound"
	Auth     = "auth"
	Vault    = "vault"
	Audit    = "audit"
	Config   = "config"
)

// assertion says which callers a service may claim to act for.
type assertion func(*callerv1.Caller) bool

func nobody(c *callerv1.Caller) bool { return c == nil }

func anybody(c *callerv1.Caller) bool {
	return c.GetKind() != callerv1.Kind_KIND_UNSPECIFIED && c.GetPrincipal() != ""
}

func outsider(c *callerv1.Caller) bool {
	return anybody(c) && caller.IsOutside(c) && len(c.GetVia()) == 0
}

func atADoor(c *callerv1.Caller) bool { return caller.IsAdmin(c) || outsider(c) }

// grant lets the services in from call methods, for the callers that as admits.
type grant struct {
	from []string
	as   assertion
	// cli is the service to which the gateway hands the command line's calls of
	// these methods. Empty keeps them from the command line.
	cli     string
	methods []string
}

// forAdmins opens a service's methods to an administrator at the command line.
func forAdmins(service string, methods ...string) grant {
	return grant{from: []string{Gateway}, as: caller.IsAdmin, cli: service, methods: methods}
}

// access says which service may call which method, and for whom. All else is refused.
var access = byMethod(
	grant{from: []string{Gateway}, as: nobody, methods: []string{
		systemv1.HealthService_Check_FullMethodName,
		authv1.AuthService_Verify_FullMethodName,
	}},
	grant{from: []string{Gateway}, as: atADoor, cli: Runtime, methods: []string{
		runtimev1.RuntimeService_Ask_FullMethodName,
	}},
	grant{from: []string{Gateway}, as: outsider, methods: []string{
		registryv1.RegistryService_ListRepublished_FullMethodName,
		registryv1.RegistryService_Call_FullMethodName,
		registryv1.RegistryService_Deliver_FullMethodName,
	}},
	grant{from: []string{Runtime}, as: anybody, methods: []string{
		registryv1.RegistryService_ListTools_FullMethodName,
		registryv1.RegistryService_Call_FullMethodName,
	}},
	grant{from: []string{Runtime}, as: nobody, methods: []string{
		registryv1.RegistryService_CancelCall_FullMethodName,
		registryv1.RegistryService_CompleteCall_FullMethodName,
	}},
	grant{from: []string{Runtime}, as: nobody, methods: []string{
		workspacev1.WorkspaceService_ReadInstructions_FullMethodName,
		authv1.AuthService_Recheck_FullMethodName,
	}},
	// Only the gate reaches a tool.
	grant{from: []string{Registry}, as: anybody, methods: []string{
		toolv1.ToolProviderService_Call_FullMethodName,
	}},
	grant{from: []string{Registry}, as: nobody, methods: []string{
		toolv1.ToolProviderService_ListTools_FullMethodName,
		toolv1.ToolProviderService_Abandon_FullMethodName,
		authv1.AuthService_Recheck_FullMethodName,
	}},
	grant{from: []string{Runtime, Registry, MCPHost}, as: nobody, methods: []string{
		vaultv1.VaultService_Read_FullMethodName,
	}},
	grant{from: []string{MCPHost, Audit}, as: nobody, methods: []string{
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
	forAdmins(MCPHost,
		workspacev1.WorkspaceService_OpenWorkspace_FullMethodName,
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
	forAdmins(Config,
		configv1.ConfigService_Sync_FullMethodName,
	),
)

func byMethod(grants ...grant) map[string][]grant {
	table := map[string][]grant{}
	for _, g := range slices.Concat(grants, configGrants, auditGrants, mcphostGrants, taskGrants, outboundGrants) {
		for _, method := range g.methods {
			table[method] = append(table[method], g)
		}
	}
	return table
}

// Route returns the service that answers a method for the command line, or ""
// if the command line may not call it.
func Route(method string) string {
	for _, g := range access[method] {
		if g.cli != "" {
			return g.cli
		}
	}
	return ""
}

func authorize(from, method string, as *callerv1.Caller) error {
	for _, g := range access[method] {
		if slices.Contains(g.from, from) && g.as(as) {
			return nil
		}
	}
	return status.Errorf(codes.PermissionDenied, "%s may not call %s for this caller", from, method)
}
