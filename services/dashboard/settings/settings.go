// Package settings is the dashboard's Config pages: credentials, models,
// external access and people. No page ever holds a credential's value.
package settings

import (
	"github.com/parley-agents/parley/pkg/configedit"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/dashboard/consent"
	"github.com/parley-agents/parley/services/dashboard/tokens"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const (
	credentialsPath = "/config"
	modelsPath      = "/config/models"
	externalPath    = "/config/external"
	peoplePath      = "/config/people"
)

// Mount adds the pages.
func Mount(routes *web.Routes, deps service.Deps) {
	files, vault := configedit.NewClient(deps), vaultv1.NewVaultServiceClient(deps.RPC.Conn(rpc.Vault))
	credentials{files, vault}.mount(routes)
	models{files, vault, runtimev1.NewRuntimeServiceClient(deps.RPC.Conn(rpc.Runtime))}.mount(routes)
	external{files, configv1.NewConfigServiceClient(deps.RPC.Conn(rpc.Config)), tokens.New(deps), consent.NewParts(deps)}.mount(routes)
	people{files, authv1.NewPeopleServiceClient(deps.RPC.Conn(rpc.Auth))}.mount(routes)
}
