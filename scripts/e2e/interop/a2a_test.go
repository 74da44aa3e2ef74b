//go:build interop

package interop

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
	"github.com/parley-agents/parley/scripts/e2e/interop/scenario"
)

func TestTheTypeScriptA2AClient(t *testing.T) {
	const gated = "change it"
	model := modeltest.New(t, func(req modeltest.Request) modeltest.Reply {
		if req.Last().Text == gated {
			return modeltest.Reply{Calls: []modeltest.Call{{Name: harness.Change, Arguments: "{}"}}}
		}
		return modeltest.Reply{Text: "from " + req.Messages[0].Text + " to " + req.Last().Text}
	})
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer webhook.Close()
	s := harness.New(t, harness.Single)
	s.UseTool(nil)
	s.Write("config.yaml", harness.ModelsYAML(model, "anthropic")+"egress_private: [127.0.0.1]\n")
	awaitServer(t, s.Start())
	s.Must("agents", "publish", "assistant", "--a2a", "--description", "Repeats", "--tool", harness.Change)
	s.Must("doors", "open", "a2a")
	token := s.Must("tokens", "mint", "--label", "typescript", "--agent", "assistant")

	for binding, listing := range map[string]string{"JSONRPC": "list: 2\n", "HTTP+JSON": "list: 2\n", "0.3": ""} {
		t.Run(strings.ReplaceAll(binding, "+", " and "), func(t *testing.T) {
			card := s.URL + "/api/a2a/agents/assistant/.well-known/agent-card.json"
			expect(t, harness.Spawn(t, exec.Command("node", scenario.Path("interop", "a2a.mjs"), card, token, binding, gated, webhook.URL)).Output(),
				"card: Repeats\nsend: TASK_STATE_COMPLETED from one to one\n",
				"stream: TASK_STATE_WORKING\nstream: from one to two\nstream: TASK_STATE_COMPLETED\n",
				"get: TASK_STATE_COMPLETED from one to one\n", "no such task", "the task has ended", listing+"push: 1 0\n",
				"gated: TASK_STATE_AUTH_REQUIRED\n", "gated: TASK_STATE_CANCELED")
		})
	}
}
