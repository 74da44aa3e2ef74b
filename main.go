// Parley is a self-hosted agent platform. See the README.
package main

import (
	"os"

	"github.com/parley-agents/parley/pkg/cli"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/a2aoutbound"
	"github.com/parley-agents/parley/services/agentruntime"
	"github.com/parley-agents/parley/services/audit"
	"github.com/parley-agents/parley/services/auth"
	"github.com/parley-agents/parley/services/config"
	"github.com/parley-agents/parley/services/dashboard"
	"github.com/parley-agents/parley/services/inboundgateway"
	"github.com/parley-agents/parley/services/mcphost"
	"github.com/parley-agents/parley/services/toolregistry"
	"github.com/parley-agents/parley/services/vault"
)

func main() {
	// Services stop in the reverse of this order.
	os.Exit(cli.Main([]service.Spec{
		service.Named(rpc.Vault, vault.New),
		service.Named(rpc.Audit, audit.New),
		service.Named(rpc.Config, config.New),
		service.Named(rpc.Auth, auth.New),
		service.Named(rpc.MCPHost, mcphost.New),
		service.Named(rpc.Outbound, a2aoutbound.New),
		service.Named(rpc.Registry, toolregistry.New),
		service.Named(rpc.Runtime, agentruntime.New),
		service.Named(rpc.Dashboard, dashboard.New),
		service.Named(rpc.Gateway, inboundgateway.New),
	}))
}
