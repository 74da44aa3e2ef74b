package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/balance"
	"github.com/parley-agents/parley/pkg/logging"
	"github.com/parley-agents/parley/pkg/secret"
)

// balanceCommand is the one published port of a compose stack.
func balanceCommand() *cobra.Command {
	return &cobra.Command{
		Use: "balance LISTEN HOST:PORT", Short: "Spread connections over every address of a host name", Args: exactly(2), Hidden: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			host, port, err := net.SplitHostPort(args[1])
			if err != nil {
				return fmt.Errorf("%q is not an address such as inbound-gateway:7420", args[1])
			}
			listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", args[0])
			if err != nil {
				return err
			}
			balance.Serve(cmd.Context(), listener, func(ctx context.Context) ([]string, error) {
				addresses, err := net.DefaultResolver.LookupHost(ctx, host)
				for i, address := range addresses {
					addresses[i] = net.JoinHostPort(address, port)
				}
				slices.Sort(addresses)
				return addresses, err
			}, logging.New(os.Stderr, &secret.Mask{}))
			return nil
		},
	}
}
