package identity_test

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/parley-agents/parley/pkg/identity"
	"github.com/parley-agents/parley/pkg/rpc"
)

func services() []string {
	return []string{rpc.Gateway, rpc.Runtime, rpc.Registry, rpc.MCPHost, rpc.Outbound, rpc.Auth, rpc.Config, rpc.Audit, rpc.Vault, rpc.Dashboard}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestInitAddsWhatIsMissing(t *testing.T) {
	dir := t.TempDir()
	all := must(identity.Init(dir, services(), nil))
	vaultKey := func() string { return string(must(os.ReadFile(filepath.Join(dir, rpc.Vault, "key.pem")))) }
	key, config := vaultKey(), string(must(os.ReadFile(identity.NATSConfig(dir))))
	must(0, os.RemoveAll(filepath.Join(dir, rpc.Dashboard)))
	must(0, os.WriteFile(identity.NATSConfig(dir), []byte("older"), 0o600))

	for _, run := range []struct{ hosts, want []string }{
		{nil, []string{rpc.Dashboard}},
		{nil, nil},
		{[]string{"nats-2", "192.0.2.1"}, []string{"nats"}},
		{[]string{"nats-3"}, []string{"nats"}},
		{[]string{"nats-2", "192.0.2.1"}, nil},
	} {
		if made := must(identity.Init(dir, services(), run.hosts)); !slices.Equal(made, run.want) {
			t.Errorf("with the hosts %v it made %v, want %v", run.hosts, made, run.want)
		}
	}
	if vaultKey() != key || string(must(os.ReadFile(identity.NATSConfig(dir)))) != config {
		t.Error("a key was replaced, or nats.conf was not")
	}
	for _, judge := range all {
		roots := must(identity.Load(dir, judge)).TLS().RootCAs
		for _, name := range all {
			if _, err := must(identity.Load(dir, name)).TLS().Certificates[0].Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name}); err != nil {
				t.Errorf("%s does not trust %s: %v", judge, name, err)
			}
		}
	}
}
