// Parley is a self-hosted agent platform. See the README.
package main

import (
	"os"

	"github.com/parley-agents/parley/pkg/cli"
	"github.com/parley-agents/parley/pkg/service"
)

func main() {
	// Services stop in the reverse of this order.
	os.Exit(cli.Main([]service.Spec{}))
}
