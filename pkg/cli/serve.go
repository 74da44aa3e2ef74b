package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

func serveCommand(services []service.Spec) *cobra.Command {
	names := service.Names(services)
	cmd := &cobra.Command{
		Use: "serve NAME", Short: "Run one service against a NATS server", Args: exactly(1), ValidArgs: names,
		Long: "Run one service against a NATS server. NAME is one of: " + strings.Join(names, ", ") + ".",
	}
	var split service.Split
	splitFlags(cmd, &split)
	cmd.Flags().StringVar(&split.Address, "grpc", "", "the `HOST:PORT` at which other services reach this one (default: a free port)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		i := slices.Index(names, args[0])
		if i < 0 {
			return fmt.Errorf("there is no service %q; the services are %s", args[0], strings.Join(names, ", "))
		}
		if split.Credentials == "" {
			return errors.New("--credentials is needed; `parley certs init DIR` makes them")
		}
		dir, err := home.Find()
		if err == nil && args[0] != rpc.Config { // which keeps no data, and whose folder may be read-only
			err = dir.Create()
		}
		if err != nil {
			return err
		}
		return newProcess(dir, services, os.Stderr).RunOne(cmd.Context(), services[i], split)
	}
	return cmd
}

// splitFlags adds the flags that say how a service reaches NATS.
func splitFlags(cmd *cobra.Command, split *service.Split) {
	cmd.Flags().StringVar(&split.NATS, "nats", cmp.Or(os.Getenv("PARLEY_NATS"), "nats://127.0.0.1:4222"),
		"the NATS server's `URL`, or several with commas; also PARLEY_NATS")
	cmd.Flags().StringVar(&split.Credentials, "credentials", os.Getenv("PARLEY_CREDENTIALS"),
		"the `DIR` that \"parley certs init\" wrote; also PARLEY_CREDENTIALS")
}
