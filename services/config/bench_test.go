package config_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/caller"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	"github.com/parley-agents/parley/pkg/home"
)

// BenchmarkSync is what every command pays first, here with 500 agents.
func BenchmarkSync(b *testing.B) {
	h := &harness{t: b, home: home.Dir(b.TempDir())}
	for i := range 500 {
		h.write(fmt.Sprintf("agents/a%d/agent.json5", i), `{description: "An agent", tools: ["read_*"], limits: {steps: 5}}`)
	}
	time.Sleep(2 * time.Second) // newer files are read again every time
	h.run()
	b.Run("unchanged", func(b *testing.B) {
		for b.Loop() {
			_, err := h.Sync(b.Context(), &configv1.SyncRequest{Caller: caller.Owner()})
			h.must(err)
		}
	})
	b.Run("one changed", func(b *testing.B) {
		for b.Loop() {
			h.write(supportFile, fmt.Sprintf(`{description: "%d"}`, time.Now().UnixNano()))
			h.sync()
		}
	})
}
