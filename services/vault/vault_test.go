package vault_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
)

func TestSecretSurvivesRestartAndIsOnDiskOnlyEncrypted(t *testing.T) {
	const value = "correct horse\n\xff battery"
	dir := home.Dir(t.TempDir())
	r := start(t, dir)
	changes := must(r.bus.NATS.SubscribeSync(bus.VaultChanged))
	must(0, r.bus.NATS.Flush())
	must(0, r.set("A", value))
	must(changes.NextMsgWithContext(t.Context()))
	r.expect(rpc.MCPHost, "A", value, codes.OK)
	r.Stop()
	must(0, filepath.WalkDir(string(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(must(os.ReadFile(path)), []byte("correct horse")) {
			t.Errorf("%s holds the value", path)
		}
		return err
	}))
	r = start(t, dir)
	r.expect(rpc.MCPHost, "A", value, codes.OK)
	must(r.admin().Remove(t.Context(), &vaultv1.RemoveRequest{Caller: caller.Owner(), Name: "A"}))
	r.expect(rpc.MCPHost, "A", "", codes.NotFound)
}

func TestSetRefusesBadInputAndKeepsTheOldValue(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	must(0, r.set("A", "kept"))
	for _, bad := range [][2]string{{"", "v"}, {"A=hunter2", "v"}, {"a b", "v"}, {"A}", "v"}, {"A", ""}, {"A", strings.Repeat("x", 256<<10+1)}} {
		if err := r.set(bad[0], bad[1]); status.Code(err) != codes.InvalidArgument || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("set %q: %v", bad[0], err)
		}
	}
	r.expect(rpc.MCPHost, "A", "kept", codes.OK)
}

func TestSecretGoesOnlyToTheServiceThatRefersToIt(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	cfg := config.Default()
	cfg.Servers["s"] = config.Server{Env: map[string]string{"K": "${vault:ENV}"}, OAuth: &config.OAuth{ClientSecret: "${vault:OAUTH}"}}
	cfg.Projects["/p"] = config.Project{Servers: map[string]config.Server{"p": {Headers: map[string]string{"H": "Bearer ${vault:PROJECT}"}}}}
	cfg.Deployment.Approvals.Webhook.Secret = "${vault:HOOK}"
	cfg.Deployment.Models.Providers = map[string]config.Provider{"local": {API: "openai-chat", APIKey: "${vault:MODEL}"}}
	r.Configure(cfg)
	for name, owner := range map[string]string{
		"ENV": rpc.MCPHost, "OAUTH": rpc.MCPHost, "PROJECT": rpc.MCPHost, "HOOK": rpc.Registry,
		"MODEL": rpc.Runtime, "ANTHROPIC_API_KEY": rpc.Runtime, "UNUSED": "",
	} {
		must(0, r.set(name, "value"))
		for _, from := range []string{rpc.MCPHost, rpc.Registry, rpc.Runtime} {
			if from == owner {
				r.expect(from, name, "value", codes.OK)
			} else {
				r.expect(from, name, "", codes.PermissionDenied)
			}
		}
	}
}

func TestReadWaitsForAConfigurationOnItsWay(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	for i := range 20 {
		name := "NEW" + strconv.Itoa(i)
		must(config.Snapshots(r.bus).Update(t.Context(), config.SnapshotKey, func(*configv1.Snapshot) (*configv1.Snapshot, error) {
			return &configv1.Snapshot{Json: must(json.Marshal(referringTo("${vault:" + name + "}")))}, nil
		}))
		r.expect(rpc.MCPHost, name, "", codes.NotFound)
	}
}

func TestReadsAreAuditedOrRefused(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	for range 3 {
		r.expect(rpc.MCPHost, "A", "", codes.NotFound)
	}
	must(0, r.set("A", "value"))
	r.expect(rpc.MCPHost, "A", "value", codes.OK)
	r.expect(rpc.MCPHost, "A", "value", codes.OK)
	r.expect(rpc.Runtime, "A", "", codes.PermissionDenied)
	var got []string
	for _, record := range r.Audited("vault.read") {
		got = append(got, record.Caller+" "+record.Target+" "+record.Outcome)
	}
	if !slices.Equal(got, []string{"mcp-host A not_found", "mcp-host A ok", "mcp-host A ok", "agent-runtime A denied"}) {
		t.Errorf("audited: %q", got)
	}
	must(0, r.bus.JS.DeleteStream(t.Context(), bus.AuditStream))
	r.expect(rpc.MCPHost, "A", "", codes.Unavailable)
}

func TestOwnSecretsAreApartAndKeepTheirRevision(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	host := r.client(rpc.MCPHost, rpc.Vault)
	first := must(host.WriteOwn(t.Context(), &vaultv1.WriteOwnRequest{Name: "A", Value: []byte("mine")})).GetRevision()
	if _, err := host.WriteOwn(t.Context(), &vaultv1.WriteOwnRequest{Name: "A", Value: []byte("late")}); status.Code(err) != codes.Aborted {
		t.Errorf("a stale write: %v", err)
	}
	r.expect(rpc.MCPHost, "A", "", codes.NotFound)
	if other := must(r.client(rpc.Audit, rpc.Vault).ReadOwn(t.Context(), &vaultv1.ReadOwnRequest{Name: "A"})); other.GetRevision() != 0 || len(r.list()) > 0 {
		t.Errorf("others see %v and %v", other, r.list())
	}
	must(r.rotate())
	if got := must(host.ReadOwn(t.Context(), &vaultv1.ReadOwnRequest{Name: "A"})); string(got.GetValue()) != "mine" || got.GetRevision() != first {
		t.Errorf("after a rotation: %v", got)
	}
}

func TestValueOpensOnlyUnderItsNameAndNamespace(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	must(0, r.set("A", "a"))
	must(0, r.set("B", "b"))
	must(0, r.set("C", "c"))
	must(r.client(rpc.MCPHost, rpc.Vault).WriteOwn(t.Context(), &vaultv1.WriteOwnRequest{Name: "A", Value: []byte("own")}))
	table, rows := r.rows()
	for to, from := range map[string]string{"shared/B": "shared/C", "shared/A": "mcp-host/A"} {
		rows[to].Value.Ciphertext = rows[from].Value.GetCiphertext()
		must(table.Put(t.Context(), rows[to].Key, rows[to].Value, rows[to].Revision))
	}
	r.expect(rpc.MCPHost, "A", "", codes.DataLoss)
	r.expect(rpc.MCPHost, "B", "", codes.DataLoss)
	if _, err := r.rotate(); status.Code(err) != codes.DataLoss || r.list()[2].GetKeyVersion() != 2 {
		t.Errorf("rotation: %v, %v", err, r.list())
	}
}

func TestRotationLosesNoConcurrentWrite(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	var all sync.WaitGroup
	for _, name := range []string{"A", "B"} {
		all.Go(func() {
			for i := range 30 {
				must(0, r.set(name, strconv.Itoa(i)))
				r.expect(rpc.MCPHost, name, strconv.Itoa(i), codes.OK)
			}
		})
		all.Go(func() {
			for range 15 {
				must(r.rotate())
			}
		})
	}
	all.Wait()
	for _, secret := range r.list() {
		if r.expect(rpc.MCPHost, secret.GetName(), "29", codes.OK); secret.GetKeyVersion() != 31 {
			t.Errorf("left behind: %v", secret)
		}
	}
}

func TestRotationCutShortLeavesAllReadable(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	must(0, r.set("A", "a"))
	must(0, r.set("B", "b"))
	table, before := r.rows()
	must(r.rotate())
	_, after := r.rows()
	must(table.Put(t.Context(), after["shared/B"].Key, before["shared/B"].Value, after["shared/B"].Revision)) // as if B was never reached
	r.expect(rpc.MCPHost, "A", "a", codes.OK)
	r.expect(rpc.MCPHost, "B", "b", codes.OK)
	if resp := must(r.rotate()); resp.GetSecrets() != 2 || r.list()[1].GetKeyVersion() != 3 {
		t.Errorf("second rotation: %v, %v", resp, r.list())
	}
}
