package rpc

import (
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
)

func runtimeGrants() []grant {
	return []grant{
		forAdmins(Runtime,
			runtimev1.RuntimeService_ListThreads_FullMethodName,
			runtimev1.RuntimeService_ReadThread_FullMethodName,
			runtimev1.RuntimeService_CancelThread_FullMethodName,
			runtimev1.RuntimeService_ListModels_FullMethodName,
			runtimev1.RuntimeService_WatchThread_FullMethodName,
			runtimev1.RuntimeService_ListUsage_FullMethodName,
		),
		forPeople(
			runtimev1.RuntimeService_Ask_FullMethodName,
			runtimev1.RuntimeService_ListThreads_FullMethodName,
			runtimev1.RuntimeService_ReadThread_FullMethodName,
			runtimev1.RuntimeService_WatchThread_FullMethodName,
			runtimev1.RuntimeService_CancelThread_FullMethodName,
			runtimev1.RuntimeService_ListUsage_FullMethodName,
		),
		{from: []string{Gateway}, as: atADoor, cli: Runtime, methods: []string{runtimev1.RuntimeService_Ask_FullMethodName}},
		{from: []string{Gateway}, as: outsiderAtADoor, methods: []string{
			taskv1.TaskService_Follow_FullMethodName,
			taskv1.TaskService_GetTask_FullMethodName,
			taskv1.TaskService_ListTasks_FullMethodName,
			taskv1.TaskService_CancelTask_FullMethodName,
			taskv1.TaskService_SetWebhook_FullMethodName,
			taskv1.TaskService_ListWebhooks_FullMethodName,
			taskv1.TaskService_DeleteWebhook_FullMethodName,
		}},
	}
}
