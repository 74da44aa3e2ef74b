package model_test

import (
	"fmt"
	"strings"
	"testing"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	"github.com/parley-agents/parley/pkg/model"
	"github.com/parley-agents/parley/pkg/model/modeltest"
)

// BenchmarkGenerate is one call with 40 tools over loopback, the server's work included.
func BenchmarkGenerate(b *testing.B) {
	replies := map[string]string{
		model.OpenAIChat:      deltas(`{"content":"Hi"}`),
		model.OpenAIResponses: events(`{"type":"response.completed"}`),
		model.Anthropic:       events(`{"type":"message_stop"}`),
		model.Gemini:          events(`{"candidates":[{"finishReason":"STOP"}]}`),
	}
	prose := strings.Repeat("Some words of prose. ", 10)
	var tools []*modelv1.Tool
	for i := range 40 {
		tools = append(tools, &modelv1.Tool{Name: fmt.Sprint("tool", i), Description: prose,
			Schema: fmt.Appendf(nil, `{"type":"object","properties":{"path":{"type":"string","description":%q}}}`, prose)})
	}
	var history []*modelv1.Message
	for range 100 {
		call := &modelv1.ToolCall{Id: "1", Name: "tool1", Arguments: []byte(bigNumber)}
		history = append(history, user(prose), &modelv1.Message{Role: modelv1.Role_ROLE_ASSISTANT, Calls: []*modelv1.ToolCall{call}},
			result(call, prose), &modelv1.Message{Role: modelv1.Role_ROLE_ASSISTANT, Text: prose})
	}
	client, prompt := model.NewClient(), model.NewPrompt(prose, tools)
	defer client.Close()
	for _, api := range modeltest.APIs() {
		for _, req := range []model.Request{{Messages: history[:3]}, {Messages: history[:399]}, {Messages: history[:399], Memo: &model.Memo{}}} {
			b.Run(fmt.Sprintf("%s/messages=%d/memo=%t", api, len(req.Messages), req.Memo != nil), func(b *testing.B) {
				req.Prompt, req.Endpoint = prompt, model.Endpoint{API: api, BaseURL: canned(b, 200, replies[api]), Model: "m"}
				b.ReportAllocs()
				for b.Loop() {
					if _, err := client.Generate(b.Context(), req); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
