package rpc

import (
	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
)

func outsiderAtADoor(c *callerv1.Caller) bool { return caller.IsOutside(c) && atADoor(c) }

var taskGrants = []grant{
	{from: []string{Gateway}, as: outsiderAtADoor, methods: []string{
		taskv1.TaskService_Follow_FullMethodName,
		taskv1.TaskService_GetTask_FullMethodName,
		taskv1.TaskService_ListTasks_FullMethodName,
		taskv1.TaskService_CancelTask_FullMethodName,
		taskv1.TaskService_SetWebhook_FullMethodName,
		taskv1.TaskService_ListWebhooks_FullMethodName,
		taskv1.TaskService_DeleteWebhook_FullMethodName,
	}},
	// Webhooks are stored encrypted, and end with their caller's credential.
	{from: []string{Runtime}, as: nobody, methods: []string{
		vaultv1.VaultService_ReadOwn_FullMethodName,
		vaultv1.VaultService_WriteOwn_FullMethodName,
		authv1.AuthService_Recheck_FullMethodName,
	}},
}
