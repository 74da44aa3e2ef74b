package rpc

import auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"

func trailGrants() []grant {
	return []grant{forAdmins(Audit,
		auditv1.AuditService_Search_FullMethodName,
		auditv1.AuditService_Watch_FullMethodName,
		auditv1.AuditService_GetRecord_FullMethodName,
	)}
}
