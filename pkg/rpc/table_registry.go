package rpc

import (
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

func registryGrants() []grant {
	return []grant{
		forAdmins(Registry,
			registryv1.RegistryService_ListTools_FullMethodName,
			registryv1.RegistryService_Call_FullMethodName,
			registryv1.RegistryService_AcceptTool_FullMethodName,
			registryv1.ApprovalService_ListApprovals_FullMethodName,
			registryv1.ApprovalService_Decide_FullMethodName,
			registryv1.ApprovalService_ListRules_FullMethodName,
			registryv1.ApprovalService_ForgetRule_FullMethodName,
			registryv1.ApprovalService_WatchApprovals_FullMethodName,
			registryv1.ApprovalService_CountApprovals_FullMethodName,
			registryv1.ApprovalService_GetApproval_FullMethodName,
			registryv1.ApprovalService_ListVerdicts_FullMethodName,
			registryv1.RegistryService_ListServerTools_FullMethodName,
		),
		forPeople(
			registryv1.ApprovalService_ListApprovals_FullMethodName,
			registryv1.ApprovalService_WatchApprovals_FullMethodName,
			registryv1.ApprovalService_CountApprovals_FullMethodName,
			registryv1.ApprovalService_GetApproval_FullMethodName,
			registryv1.ApprovalService_ListVerdicts_FullMethodName,
			registryv1.ApprovalService_Decide_FullMethodName,
			registryv1.ApprovalService_ListRules_FullMethodName,
			registryv1.ApprovalService_ForgetRule_FullMethodName,
		),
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
	}
}
