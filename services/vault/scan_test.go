package vault_test

import (
	"encoding/base64"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
)

func TestAScanSeesThroughEscapes(t *testing.T) {
	const value = `s3cret/"värde"`
	r := start(t, home.Dir(t.TempDir()))
	must(0, r.set("UNUSED", value))
	must(0, r.set("TINY", "hi"))
	for text, want := range map[string]bool{
		"it is " + value + ".":                           true,
		`{"k":"\u00733cret\/\"v\u00e4rde\""}`:            true,
		`"{\"k\":\"\\u00733cret/\\\"värde\\\"\"}"`:       true,
		"?k=s3cret%2f%22v%C3%A4rde%22":                   true,
		base64.StdEncoding.EncodeToString([]byte(value)): true,
		`hi, 100% of s3cret\ud800\`:                      false,
	} {
		if got := must(r.client(rpc.Outbound, replica).Scan(t.Context(), &vaultv1.ScanRequest{Text: text})).GetFound(); got != want {
			t.Errorf("%s: found is %t", text, got)
		}
	}
	if _, err := r.client(rpc.MCPHost, replica).Scan(t.Context(), &vaultv1.ScanRequest{}); status.Code(err) != codes.PermissionDenied {
		t.Errorf("mcp-host scans: %v", err)
	}
}

func TestARemoteAgentsCredentialGoesOnlyToOutbound(t *testing.T) {
	r, cfg := start(t, home.Dir(t.TempDir())), referringTo("${vault:B}")
	cfg.Agents[config.DefaultAgent].RemoteAgents = []config.RemoteAgent{{Credential: "${vault:A}"}}
	r.Configure(cfg)
	must(0, r.set("A", "value"))
	r.expect(rpc.Outbound, "A", "value", codes.OK)
	r.expect(rpc.Outbound, "B", "", codes.PermissionDenied)
	r.expect(rpc.MCPHost, "A", "", codes.PermissionDenied)
}
