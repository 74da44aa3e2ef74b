package identity

import (
	"fmt"
	"path/filepath"

	"github.com/parley-agents/parley/pkg/bus"
)

const natsTemplate = `# Start with: nats-server -c nats.conf --store_dir DIR
# Without sync_interval, JetStream acknowledges what is not yet on disk.
# Without max_file_store, its limit is a share of the space free at its start.
jetstream { sync_interval: always, max_file_store: 1000TB }

tls {
  cert_file: %q
  key_file: %q
  ca_file: %q
  verify_and_map: true
}

%s`

func natsConfig(dir string, services []string) []byte {
	var users []string
	for _, service := range services {
		users = append(users, fmt.Sprintf("user: %q", service))
	}
	return fmt.Appendf(nil, natsTemplate, filepath.Join(dir, certFile), filepath.Join(dir, keyFile), filepath.Join(dir, caFile),
		bus.Accounts(users, fmt.Sprintf("user: %q", bus.ReaderUser)))
}
