package identity

import (
	"fmt"
	"path/filepath"

	"github.com/parley-agents/parley/pkg/keyfile"
)

const serverTemplate = `# "parley certs init" writes this file anew each time.
# Start with: nats-server -c nats.conf --store_dir DIR
# Without sync_interval, JetStream acknowledges what is not yet on disk.
# Without max_file_store, its limit is a share of the space free at its start.
jetstream { sync_interval: always, max_file_store: 1000TB }

tls %s

%s`

const clusterTemplate = `# "parley certs init" writes this file anew each time.
# Start each of three servers with:
#   NATS_CLUSTER_LISTEN=HOST:6222 nats-server -c cluster.conf --name NAME --store_dir DIR \
#     --routes nats://HOST1:6222,nats://HOST2:6222,nats://HOST3:6222
include nats.conf

cluster {
  name: parley
  listen: $NATS_CLUSTER_LISTEN
  no_advertise: true
  # Until a silent server is given up, its share of the reads goes unanswered.
  ping_interval: "2s"
  ping_max: 2
  # Only NATS's own certificate joins the cluster, whose members can do anything.
  authorization { user: %q }
  tls %s
}
`

// NATSConfig is the configuration file of a NATS server that runs alone.
func NATSConfig(dir string) string { return filepath.Join(dir, natsName, "nats.conf") }

// ClusterConfig is the configuration file of each server of a cluster.
func ClusterConfig(dir string) string { return filepath.Join(dir, natsName, "cluster.conf") }

func writeNATSConfig(dir string, services []string) error {
	users, err := accounts(services).Config()
	if err != nil {
		return err
	}
	file := func(name string) string { return filepath.Join(dir, natsName, name) }
	tls := fmt.Sprintf("{ cert_file: %q, key_file: %q, ca_file: %q, verify_and_map: true, timeout: 10 }", file(certFile), file(keyFile), file(caFile))
	if err := keyfile.Write(NATSConfig(dir), fmt.Appendf(nil, serverTemplate, tls, users)); err != nil {
		return err
	}
	return keyfile.Write(ClusterConfig(dir), fmt.Appendf(nil, clusterTemplate, natsName, tls))
}
