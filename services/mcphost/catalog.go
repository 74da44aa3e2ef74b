package mcphost

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/go-hclog"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/digest"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/pkg/service"
)

// catalogs stores what each server offered when it last ran. It only saves
// waiting, so its failures are logged and no more.
type catalogs struct {
	table *bus.Table[mcphostv1.Catalog, *mcphostv1.Catalog]
	log   hclog.Logger
}

func newCatalogs(deps service.Deps) catalogs {
	return catalogs{table: bus.NewTable[mcphostv1.Catalog](deps.Bus, "mcp_catalogs"), log: deps.Log}
}

// recall returns nil for a server that was never seen with these settings.
func (c catalogs) recall(ctx context.Context, id serverID, s *settings) *mcphostv1.Catalog {
	row, err := c.table.Get(ctx, id.key())
	if err != nil {
		c.log.Warn("could not read a server's stored tools", "server", id.name, "error", err)
	}
	if err != nil || row.Value.GetConfiguration() != s.launch {
		return nil
	}
	return row.Value
}

// save forgets the server if catalog is nil.
func (c catalogs) save(ctx context.Context, id serverID, catalog *mcphostv1.Catalog) {
	_, err := c.table.Update(ctx, id.key(), func(*mcphostv1.Catalog) (*mcphostv1.Catalog, error) { return catalog, nil })
	if err != nil {
		c.log.Warn("could not store a server's tools", "server", id.name, "error", err)
	}
}

func handshakeOf(hint mcpclient.Hint, repairs []string) *mcphostv1.Handshake {
	data, _ := json.Marshal(hint) // it holds only plain names
	return &mcphostv1.Handshake{Hint: data, Repairs: repairs}
}

func hintOf(h *mcphostv1.Handshake) (hint mcpclient.Hint) {
	_ = json.Unmarshal(h.GetHint(), &hint) // without one, the server is probed
	return hint
}

// describeTool takes the server at its word. The owner's is applied by offered.
func describeTool(t mcpclient.Tool, mask *secret.Mask) *toolv1.Tool {
	tool := &toolv1.Tool{
		Name: t.Name, Description: mask.Content(strings.ToValidUTF8(t.Description, "\uFFFD")), InputSchema: mask.JSON(t.InputSchema),
		Definition: mask.JSON(t.Definition), Effect: toolv1.Effect_EFFECT_WRITE, ClaimsReadOnly: t.ReadOnly,
	}
	if t.ReadOnly {
		tool.Effect = toolv1.Effect_EFFECT_READ
	}
	return tool
}

// clean makes a server's text fit to leave this service.
func clean(mask *secret.Mask, text string) string {
	return strings.ToValidUTF8(mask.Text(text), "\uFFFD")
}

// offer is a catalog's tools as the gate is told of them.
type offer struct {
	tools []*toolv1.Tool
	// digest depends on the tools alone, so replicas agree on it.
	digest string
}

func offered(catalog *mcphostv1.Catalog, readOnly []string) offer {
	var o offer
	var parts []string
	for _, t := range catalog.GetTools() {
		if config.Matches(readOnly, t.GetName()) {
			t = &toolv1.Tool{
				Name: t.GetName(), Description: t.GetDescription(), InputSchema: t.GetInputSchema(),
				Definition: t.GetDefinition(), Effect: toolv1.Effect_EFFECT_READ,
			}
			parts = append(parts, "read")
		}
		o.tools, parts = append(o.tools, t), append(parts, digest.Of(string(t.GetDefinition())))
	}
	o.digest = digest.Of(parts...)
	return o
}

func (o offer) reads(name string) bool {
	for _, t := range o.tools {
		if t.GetName() == name {
			return t.GetEffect() == toolv1.Effect_EFFECT_READ
		}
	}
	return false
}
