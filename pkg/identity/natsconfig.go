package identity

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/parley-agents/parley/pkg/bus"
)

const natsTemplate = `# Start with: nats-server -c nats.conf --store_dir DIR
# Without sync_interval, JetStream acknowledges what is not yet on disk.
jetstream { sync_interval: always }

tls {
  cert_file: %q
  key_file: %q
  ca_file: %q
  verify_and_map: true
}

authorization {
  users: [
%s    { user: %q, permissions: {
      publish: ["%s"]
      subscribe: ["%s"]
    } }
  ]
}
`

func natsConfig(dir string, services []string) []byte {
	var users []byte
	for _, service := range services {
		users = fmt.Appendf(users, "    { user: %q }\n", service)
	}
	publish, subscribe := bus.ReaderPermissions()
	return fmt.Appendf(nil, natsTemplate, filepath.Join(dir, certFile), filepath.Join(dir, keyFile), filepath.Join(dir, caFile),
		users, bus.ReaderUser, strings.Join(publish, `", "`), strings.Join(subscribe, `", "`))
}
