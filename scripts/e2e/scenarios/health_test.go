package scenarios

import (
	"testing"

	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestAServicesHealthCheck(t *testing.T) {
	w := start(t, options{mode: harness.Split})
	w.Env = append(w.Env, "PARLEY_NATS="+w.NATSURL, "PARLEY_CREDENTIALS="+w.Credentials)
	for _, name := range []string{w.URL, harness.Bus, rpc.Vault} {
		w.Must("health", name)
	}
	w.Processes[rpc.Vault].Kill()
	w.fails("no vault on this machine is ready", "health", rpc.Vault)
	w.Processes[harness.Bus].Kill()
	w.fails("connect to NATS", "health", harness.Bus)
}
