package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/identity"
	"github.com/parley-agents/parley/pkg/service"
)

const healthWithin = 10 * time.Second

// healthCommand is for a container's health check, which has no token and no curl.
func healthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "health URL|SERVICE", Short: "Succeed if the Parley at an address is ready; needs no token", Args: exactly(1),
		Long: "Succeed if the Parley at an address is ready. With --credentials, succeed if a replica of " +
			"a service runs on this machine and is ready, or for \"nats\" if NATS takes connections.",
	}
	var split service.Split
	splitFlags(cmd, &split)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), healthWithin)
		defer cancel()
		if split.Credentials == "" || strings.Contains(args[0], ":") {
			return checkURL(ctx, args[0])
		}
		id, err := identity.Load(split.Credentials, args[0])
		if err != nil {
			return err
		}
		return id.Probe(ctx, split.NATS)
	}
	return cmd
}

func checkURL(ctx context.Context, address string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(address, "/")+"/readyz", nil)
	if err != nil || req.URL.Host == "" {
		return fmt.Errorf("%q is not an address such as http://127.0.0.1:7420", address)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return fmt.Errorf("cannot reach Parley: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(resp.Body, 200)) // the status says enough
		return fmt.Errorf("%s: %s", resp.Status, strings.TrimSpace(string(reason)))
	}
	return nil
}
