package harness

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/parley-agents/parley/pkg/model/modeltest"
)

// The names that the fake tools have in a stack.
const (
	Look   = "mcp__fake_look"
	Change = "mcp__fake_change"
	Shell  = "mcp__fake_shell"
)

// ToolCall is a call that reached the fake tool.
type ToolCall struct{ Tool, Arguments string }

// Tool is the far end of faketool. It outlives any crash, and counts every call.
type Tool struct {
	mu    sync.Mutex
	calls []ToolCall
}

// Calls lists the calls so far.
func (t *Tool) Calls() []ToolCall {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.calls)
}

// UseTool writes an mcp.json with faketool as the server "fake". With a nil
// answer, a call returns "did " and its arguments.
func (s *Stack) UseTool(answer func(http.ResponseWriter, *http.Request, ToolCall)) *Tool {
	tool := &Tool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		call := ToolCall{Tool: r.URL.Path[1:], Arguments: string(body)}
		tool.mu.Lock()
		tool.calls = append(tool.calls, call)
		tool.mu.Unlock()
		if answer == nil {
			fmt.Fprint(w, "did ", call.Arguments)
		} else {
			answer(w, r, call)
		}
	}))
	s.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.Write("mcp.json", fmt.Sprintf(`{"mcpServers": {"fake": {"command": %q, "args": [%q]}}}`, Binary(s.t, FakeTool), server.URL))
	return tool
}

// ModelsYAML is the part of config.yaml that names a provider after each API
// of a strict fake model, as in "anthropic-fake:m", with the one of api as default.
func ModelsYAML(fake *modeltest.Server, api string) string {
	yaml := fmt.Appendf(nil, "models:\n  default: %s-fake:m\n  providers:\n", api)
	for _, api := range modeltest.APIs() {
		p := fake.Provider(api)
		yaml = fmt.Appendf(yaml, "    %s-fake: {api: %s, base_url: %q, api_key: %q}\n", api, p.API, p.BaseURL, p.APIKey)
	}
	return string(yaml)
}
