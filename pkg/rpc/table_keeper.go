package rpc

import (
	"github.com/parley-agents/parley/pkg/caller"
	backupv1 "github.com/parley-agents/parley/pkg/gen/parley/backup/v1"
	retentionv1 "github.com/parley-agents/parley/pkg/gen/parley/retention/v1"
)

// A backup is for the command line alone: the dashboard cannot read one.
func keeperGrants() []grant {
	return []grant{
		{from: []string{Gateway}, as: caller.IsAdmin, cli: Gateway, methods: []string{backupv1.BackupService_Export_FullMethodName}},
		{from: []string{Gateway}, as: caller.IsAdmin, cli: Runtime, methods: []string{retentionv1.SweeperService_Pause_FullMethodName}},
		{from: []string{Runtime}, as: nobody, methods: []string{retentionv1.RemainsService_Erase_FullMethodName}},
	}
}
