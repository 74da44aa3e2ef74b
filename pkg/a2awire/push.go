package a2awire

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
)

// Webhook is a push configuration that was sent in a version of A2A. It is nil for nil.
func Webhook(config *a2a.PushConfig, version a2a.ProtocolVersion) *taskv1.Webhook {
	if config == nil {
		return nil
	}
	hook := &taskv1.Webhook{Id: config.ID, Url: config.URL, Token: config.Token, Version: string(version)}
	if config.Auth != nil {
		hook.Scheme, hook.Credentials = config.Auth.Scheme, config.Auth.Credentials
	}
	return hook
}

// PushConfig renders a task's webhook, without its credentials.
func PushConfig(task a2a.TaskID, hook *taskv1.Webhook) *a2a.PushConfig {
	config := &a2a.PushConfig{TaskID: task, ID: hook.GetId(), URL: hook.GetUrl(), Token: hook.GetToken()}
	if hook.GetScheme() != "" {
		config.Auth = &a2a.PushAuthInfo{Scheme: hook.GetScheme()}
	}
	return config
}

// Notification is the request that tells a webhook how a task stands.
func Notification(ctx context.Context, hook *taskv1.Webhook, task *taskv1.Task) (*http.Request, error) {
	var payload any = a2a.StreamResponse{Event: Task(task)}
	if hook.GetVersion() == string(a2av0.Version) {
		payload = a2av0.FromV1Task(Task(task))
	}
	body, err := json.Marshal(payload) // the SDK's types are written for this encoder
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.GetUrl(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if token := hook.GetToken(); token != "" { // receivers differ in which they read
		req.Header.Set("A2A-Notification-Token", token)
		req.Header.Set("X-A2A-Notification-Token", token)
	}
	if hook.GetCredentials() != "" {
		req.Header.Set("Authorization", hook.GetScheme()+" "+hook.GetCredentials())
	}
	return req, nil
}
