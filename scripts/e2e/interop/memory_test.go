//go:build interop

package interop

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestMemoryServerWritesOnceApprovedAndRemembers(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		s, fact := harness.New(t, mode), rand.Text()
		useServer(t, s, "memory", server{
			Command: installed(t, "mcp-server-memory"), Env: map[string]string{"MEMORY_FILE_PATH": filepath.Join(t.TempDir(), "graph.jsonl")},
		})
		awaitServer(t, s.Start())

		const create = "mcp__memory_create_entities"
		ask := s.Go("ask", fmt.Sprintf(`%s {"entities": [{"name": "safe", "entityType": "thing", "observations": [%q]}]}`, create, fact))
		approval := awaitWaiting(t, s, ask, "approval")
		if graph := s.Must("tools", "call", "mcp__memory_read_graph", "{}"); approval.Tool != create || strings.Contains(graph, fact) {
			t.Fatalf("while %+v waits, the graph is %s", approval, graph)
		}
		s.Must("approvals", "approve", approval.ID)
		expect(t, ask.Output(), fact)

		s.Must("mcp", "restart", "memory")
		bothCommands(t, s, "mcp__memory_search_nodes", `{"query": "safe"}`, fact)
	})
}
