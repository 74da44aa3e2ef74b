package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/identity"
	"github.com/parley-agents/parley/pkg/logging"
	"github.com/parley-agents/parley/pkg/service"
)

func serveCommand(services []service.Spec) *cobra.Command {
	names := service.Names(services)
	cmd := &cobra.Command{
		Use: "serve NAME", Short: "Run one service against a NATS server", Args: exactly(1), ValidArgs: names,
		Long: "Run one service against a NATS server. NAME is one of: " + strings.Join(names, ", ") + ".",
	}
	var split service.Split
	cmd.Flags().StringVar(&split.NATS, "nats", "nats://127.0.0.1:4222", "the NATS server's `URL`, or several with commas")
	cmd.Flags().StringVar(&split.Credentials, "credentials", "", "the `DIR` that \"parley certs init\" wrote")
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
		if err == nil {
			err = dir.Create()
		}
		if err != nil {
			return err
		}
		log := logging.File(dir.Logs(args[0] + ".log"))
		defer log.Close()
		return newProcess(dir, services, io.MultiWriter(os.Stderr, log)).RunOne(cmd.Context(), services[i], split)
	}
	return cmd
}

func certsCommand(services []service.Spec) *cobra.Command {
	return group("certs", "Credentials for services that run apart", &cobra.Command{
		Use: "init DIR", Short: "Make a certificate and a NATS user for each service", Args: exactly(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := args[0]
			if err := identity.Init(dir, service.Names(services)); errors.Is(err, identity.ErrExists) {
				note("%s already holds credentials, which are kept.", dir)
			} else if err != nil {
				return err
			}
			note("Start NATS:    nats-server -c %s --store_dir DATA", identity.NATSConfig(dir))
			note("Start each of %s:", strings.Join(service.Names(services), ", "))
			note("               parley serve NAME --nats nats://127.0.0.1:4222 --credentials %s", dir)
			return nil
		},
	})
}
