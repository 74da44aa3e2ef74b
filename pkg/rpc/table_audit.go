package rpc

import (
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
)

func auditGrants() []grant {
	return []grant{
		forAdmins(Audit,
			auditv1.AuditService_List_FullMethodName,
			auditv1.AuditService_Tail_FullMethodName,
			auditv1.AuditService_Export_FullMethodName,
			auditv1.AuditService_Verify_FullMethodName,
			auditv1.AuditService_GetReader_FullMethodName,
			auditv1.AuditService_Search_FullMethodName,
			auditv1.AuditService_Watch_FullMethodName,
			auditv1.AuditService_GetRecord_FullMethodName,
		),
	}
}
