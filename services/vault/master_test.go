package vault_test

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/bus"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/services/vault"
)

func giveKey(t *testing.T, content string) {
	path := filepath.Join(t.TempDir(), "key")
	must(0, os.WriteFile(path, []byte(content), 0o400))
	t.Setenv("PARLEY_MASTER_KEY_FILE", path)
}

// stopsWhenReady ends a vault that should never have become ready.
type stopsWhenReady struct {
	rpc.Node
	stop context.CancelFunc
}

func (n stopsWhenReady) Ready() { n.stop() }

func (r rig) refusesToStart(want string) {
	r.t.Helper()
	ctx, stop := context.WithCancel(r.t.Context())
	defer stop()
	deps := r.Deps[rpc.Vault]
	deps.RPC = stopsWhenReady{new(rpc.Local).Node(rpc.Vault, deps.Log), stop}
	if err := vault.New(deps).Run(ctx); err == nil || !strings.Contains(err.Error(), want) {
		r.t.Errorf("start: %v, want %q", err, want)
	}
}

func TestEveryFormOfAKeyOpensTheVault(t *testing.T) {
	raw := " \x00\xff" + strings.Repeat("\x81", 60) + "\n"
	wrapped := base64.StdEncoding.EncodeToString([]byte(raw))
	dir := home.Dir(t.TempDir())
	for i, form := range []string{raw, hex.EncodeToString([]byte(raw)) + "\r\n", wrapped, wrapped[:64] + "\n" + wrapped[64:] + "\n"} {
		giveKey(t, form)
		r := start(t, dir)
		if i == 0 {
			must(0, r.set("A", "value"))
		}
		r.expect(rpc.MCPHost, "A", "value", codes.OK)
		r.Stop()
	}
	if _, err := os.Stat(dir.Data("keys", "master.key")); err == nil {
		t.Error("a key was generated although one was given")
	}
}

func TestWrongOrLostKeyNeverMakesANewVault(t *testing.T) {
	dir := home.Dir(t.TempDir())
	r := start(t, dir)
	must(0, r.set("A", "value"))
	path := dir.Data("keys", "master.key")
	if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 {
		t.Errorf("mode %v", mode)
	}
	key := string(must(os.ReadFile(path)))
	must(0, os.Remove(path))
	r.refusesToStart("is missing")
	if _, err := os.Stat(path); err == nil {
		t.Error("a new key took the lost one's place")
	}
	for content, want := range map[string]string{
		strings.Repeat("ab", 32): "is not the master key", strings.Repeat("ab", 16) + "\n": "too short",
		"": "too short", "hunter2\n": "too short", strings.Repeat("x", 5000): "is no key",
	} {
		giveKey(t, content)
		r.refusesToStart(want)
	}
	r.expect(rpc.MCPHost, "A", "value", codes.OK)

	giveKey(t, key)
	must(bus.NewTable[vaultv1.Keyring](r.bus, "vault").Update(t.Context(), "keyring", func(*vaultv1.Keyring) (*vaultv1.Keyring, error) { return nil, nil }))
	r.refusesToStart("lost its keyring")
}
