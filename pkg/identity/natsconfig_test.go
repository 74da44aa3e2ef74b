package identity_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/parley-agents/parley/pkg/identity"
	"github.com/parley-agents/parley/pkg/rpc"
)

func TestOnlyNATSJoinsTheCluster(t *testing.T) {
	dir := t.TempDir()
	must(identity.Init(dir, services(), nil))
	t.Setenv("NATS_CLUSTER_LISTEN", "127.0.0.1:6222")
	opts := must(server.ProcessConfigFile(identity.ClusterConfig(dir)))
	opts.Host, opts.Port, opts.Cluster.Port = "127.0.0.1", server.RANDOM_PORT, server.RANDOM_PORT
	opts.JetStream, opts.NoSigs, opts.NoLog = false, true, true
	nats := must(server.NewServer(opts))
	nats.Start()
	defer nats.Shutdown()
	if !nats.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}

	for name, want := range map[string]string{"nats": "PONG", rpc.MCPHost: "-ERR 'Authorization Violation'"} {
		secure := must(identity.Load(dir, name)).TLS()
		route := must(tls.Dial("tcp", nats.ClusterAddr().String(), secure))
		defer route.Close()
		must(fmt.Fprint(route, `CONNECT {"name":"other","cluster":"parley","user":"nats"}`+"\r\nPING\r\n"))
		lines := bufio.NewScanner(route)
		for lines.Scan() && lines.Text() != "PONG" && !strings.HasPrefix(lines.Text(), "-ERR") {
			continue
		}
		if lines.Text() != want {
			t.Errorf("%s was answered %q (%v), want %q", name, lines.Text(), lines.Err(), want)
		}
	}
}
