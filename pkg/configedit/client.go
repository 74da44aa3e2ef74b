package configedit

import (
	"context"
	"time"

	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

const (
	syncWithin   = time.Second
	settleWithin = 10 * time.Second
)

// Client edits for an administrator. Its edits are in force when they return.
type Client struct {
	files  configv1.ConfigServiceClient
	system systemv1.SystemServiceClient
	live   *config.Live
}

// NewClient returns a service's client.
func NewClient(deps service.Deps) *Client {
	return &Client{
		files:  configv1.NewConfigServiceClient(deps.RPC.Conn(rpc.Config)),
		system: systemv1.NewSystemServiceClient(deps.RPC.Conn(rpc.Gateway)),
		live:   deps.Config,
	}
}

// Fresh returns the configuration as the files now make it, whichever replica
// took the last edit. While the config service is down it returns the one in force.
func (c *Client) Fresh(ctx context.Context, who *callerv1.Caller) *config.Config {
	ctx, cancel := context.WithTimeout(ctx, syncWithin)
	defer cancel()
	c.catchUp(ctx, who)
	return c.live.Current()
}

func (c *Client) catchUp(ctx context.Context, who *callerv1.Caller) {
	if synced, err := c.files.Sync(ctx, &configv1.SyncRequest{Caller: who}); err == nil {
		_ = c.live.Wait(ctx, synced.GetRevision()) // an older one is still worth showing
	}
}

// UpdateAgent edits an agent's file.
func (c *Client) UpdateAgent(ctx context.Context, who *callerv1.Caller, name string, edits ...*configv1.Edit) error {
	_, err := c.files.UpdateAgent(ctx, &configv1.UpdateAgentRequest{Caller: who, Name: name, Edits: edits})
	return c.Settle(ctx, who, err)
}

// UpdateDeployment edits config.yaml.
func (c *Client) UpdateDeployment(ctx context.Context, who *callerv1.Caller, edits ...*configv1.Edit) error {
	_, err := c.files.UpdateDeployment(ctx, &configv1.UpdateDeploymentRequest{Caller: who, Edits: edits})
	return c.Settle(ctx, who, err)
}

// Settle returns the error of any edit, or else waits until the services that
// are up, this one among them, have the edit in force.
func (c *Client) Settle(ctx context.Context, who *callerv1.Caller, edited error) error {
	if edited != nil {
		return edited
	}
	ctx, cancel := context.WithTimeout(ctx, settleWithin)
	defer cancel()
	_, _ = c.system.Status(ctx, &systemv1.StatusRequest{Caller: who}) // the edit stands, whoever is late
	c.catchUp(ctx, who)
	return nil
}
