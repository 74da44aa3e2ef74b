package rpc

import (
	"github.com/parley-agents/parley/pkg/caller"
	backupv1 "github.com/parley-agents/parley/pkg/gen/parley/backup/v1"
	remotev1 "github.com/parley-agents/parley/pkg/gen/parley/remote/v1"
	retentionv1 "github.com/parley-agents/parley/pkg/gen/parley/retention/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	webv1 "github.com/parley-agents/parley/pkg/gen/parley/web/v1"
)

// access says which service may call which method, and for whom. All else is refused.
var access = byMethod(auditGrants(), authGrants(), configGrants(), mcpHostGrants(), registryGrants(), runtimeGrants(), vaultGrants(), otherGrants())

// otherGrants covers the contracts that several services offer, and the small ones.
func otherGrants() []grant {
	return []grant{
		forAdmins(Outbound, remotev1.RemoteService_Check_FullMethodName),
		{from: []string{Gateway}, as: nobody, methods: []string{
			webv1.WebService_Serve_FullMethodName,
			systemv1.HealthService_Check_FullMethodName,
		}},
		{from: []string{Dashboard}, as: caller.IsAdmin, methods: []string{systemv1.SystemService_Status_FullMethodName}},
		{from: []string{Dashboard}, as: nobody, methods: []string{systemv1.HealthService_Check_FullMethodName}},
		{from: []string{Auth}, as: nobody, methods: []string{systemv1.SystemService_GetAddress_FullMethodName}},
		// Only the gate reaches a tool.
		{from: []string{Registry}, as: anybody, methods: []string{toolv1.ToolProviderService_Call_FullMethodName}},
		{from: []string{Registry}, as: nobody, methods: []string{
			toolv1.ToolProviderService_ListTools_FullMethodName,
			toolv1.ToolProviderService_Abandon_FullMethodName,
		}},
		// A backup is for the command line alone: the dashboard cannot read one.
		{from: []string{Gateway}, as: caller.IsAdmin, cli: Gateway, methods: []string{backupv1.BackupService_Export_FullMethodName}},
		{from: []string{Gateway}, as: caller.IsAdmin, cli: Runtime, methods: []string{retentionv1.SweeperService_Pause_FullMethodName}},
		{from: []string{Runtime}, as: nobody, methods: []string{retentionv1.RemainsService_Erase_FullMethodName}},
		// A tool's edit is in force everywhere before its result is told.
		{from: []string{Config}, as: caller.IsAdmin, methods: []string{systemv1.SystemService_Status_FullMethodName}},
	}
}
