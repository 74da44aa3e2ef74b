package cli

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

const healthWithin = 10 * time.Second

// healthCommand is for a container's health check, which has no token and no curl.
func healthCommand() *cobra.Command {
	return &cobra.Command{
		Use: "health URL", Short: "Succeed if the Parley at an address is ready; needs no token", Args: exactly(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			req, err := http.NewRequestWithContext(cmd.Context(), http.MethodGet, strings.TrimSuffix(args[0], "/")+"/readyz", nil)
			if err != nil || req.URL.Host == "" {
				return fmt.Errorf("%q is not an address such as http://127.0.0.1:7420", args[0])
			}
			resp, err := (&http.Client{Timeout: healthWithin}).Do(req)
			if err != nil {
				return fmt.Errorf("cannot reach Parley: %w", err)
			}
			defer resp.Body.Close()
			if resp.StatusCode != http.StatusOK {
				reason, _ := io.ReadAll(io.LimitReader(resp.Body, 200)) // the status says enough
				return fmt.Errorf("%s: %s", resp.Status, strings.TrimSpace(string(reason)))
			}
			return nil
		},
	}
}
