package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/identity"
	"github.com/parley-agents/parley/pkg/service"
)

func certsCommand(services []service.Spec) *cobra.Command {
	cmd := &cobra.Command{
		Use: "init DIR", Short: "Make a certificate and a NATS user for each service", Args: exactly(1),
		Long: "Make a certificate and a NATS user for each service. Run it again after an upgrade: " +
			"it keeps the credentials that exist, adds those that are missing, and writes NATS's configuration anew.",
	}
	hosts := cmd.Flags().StringSlice("nats-hosts", nil, "for a cluster, the `names` or addresses at which the NATS servers reach each other")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		dir, names := args[0], service.Names(services)
		made, err := identity.Init(dir, names, *hosts)
		switch {
		case err != nil:
			return err
		case len(made) == 0:
			note("%s already holds credentials, which are kept. Restart NATS if it runs with an older nats.conf.", dir)
		case len(made) < len(names):
			note("Added %s. Every ca.pem has changed, so restart NATS and each service with its folder as it is now.", strings.Join(made, ", "))
		}
		note("Start NATS:    nats-server -c %s --store_dir DATA", identity.NATSConfig(dir))
		note("Start each of %s:", strings.Join(names, ", "))
		note("               parley serve NAME --nats nats://127.0.0.1:4222 --credentials %s", dir)
		return nil
	}
	return group("certs", "Credentials for services that run apart", cmd)
}
