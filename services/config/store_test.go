package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/rpc"
)

func withKey(key string) string {
	return fmt.Sprintf("models: {providers: {openai: {api_key: %q}}}\n", key)
}

func (h *harness) wantKeyAtTheRuntimeAlone(key string) {
	h.t.Helper()
	if got := h.sync().Deployment.Models.Providers["openai"].APIKey; got != key {
		h.t.Errorf("the runtime has the key %q, want %q", got, key)
	}
	shared, err := config.Snapshots(h.stack.Deps[rpc.Gateway].Bus).Get(h.t.Context(), config.SnapshotKey)
	h.must(err)
	if strings.Contains(string(shared.Value.GetJson()), key) {
		h.t.Errorf("the snapshot has the key %q", key)
	}
}

func TestAWrittenKeyReachesTheRuntimeAlone(t *testing.T) {
	h := start(t, "config.yaml", withKey("first-key"))
	h.wantKeyAtTheRuntimeAlone("first-key")
	h.write("config.yaml", withKey("second-key"))
	h.wantKeyAtTheRuntimeAlone("second-key")

	h.write("config.yaml", "models: [")
	h.restart()
	h.wantKeyAtTheRuntimeAlone("second-key")

	h.write("config.yaml", withKey("${vault:KEY}"))
	h.sync()
	keys, err := config.Keys(h.stack.Deps[rpc.Runtime].Bus).Get(t.Context(), config.SnapshotKey)
	h.must(err)
	if left := string(keys.Value.GetJson()); left != "{}" {
		t.Errorf("a key that left the file is still stored: %s", left)
	}
}
