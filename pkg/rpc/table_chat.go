package rpc

import (
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
)

func chatGrants() []grant {
	return []grant{
		forAdmins(Runtime,
			runtimev1.RuntimeService_WatchThread_FullMethodName,
			runtimev1.RuntimeService_ListUsage_FullMethodName,
		),
		forAdmins(Registry,
			registryv1.ApprovalService_WatchApprovals_FullMethodName,
			registryv1.ApprovalService_CountApprovals_FullMethodName,
			registryv1.ApprovalService_GetApproval_FullMethodName,
			registryv1.ApprovalService_ListVerdicts_FullMethodName,
		),
		forPeople(
			runtimev1.RuntimeService_Ask_FullMethodName,
			runtimev1.RuntimeService_ListThreads_FullMethodName,
			runtimev1.RuntimeService_ReadThread_FullMethodName,
			runtimev1.RuntimeService_WatchThread_FullMethodName,
			runtimev1.RuntimeService_CancelThread_FullMethodName,
			runtimev1.RuntimeService_ListUsage_FullMethodName,
			registryv1.ApprovalService_ListApprovals_FullMethodName,
			registryv1.ApprovalService_WatchApprovals_FullMethodName,
			registryv1.ApprovalService_CountApprovals_FullMethodName,
			registryv1.ApprovalService_GetApproval_FullMethodName,
			registryv1.ApprovalService_ListVerdicts_FullMethodName,
			registryv1.ApprovalService_Decide_FullMethodName,
			registryv1.ApprovalService_ListRules_FullMethodName,
			registryv1.ApprovalService_ForgetRule_FullMethodName,
		),
	}
}
