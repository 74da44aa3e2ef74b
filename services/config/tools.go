package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/builtin"
	"github.com/parley-agents/parley/pkg/configedit"
	"github.com/parley-agents/parley/pkg/document"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

const (
	selfTool  = "self_set_external_access"
	otherTool = "parley_set_agent_external_access"

	accessProperties = `"mcp":{"type":"boolean"},"a2a":{"type":"boolean"},` +
		`"description":{"type":"string","description":"Public; needed to publish"},` +
		`"tools":{"type":"array","items":{"type":"string"},"description":"All that outside callers' turns may use"}`
)

// tools lets an administrator publish an agent from a chat. The gate sees to it
// that the caller is one, and that they approve each call.
type tools struct {
	toolv1.UnimplementedToolProviderServiceServer
	service *Service
	system  systemv1.SystemServiceClient
}

func newTools(s *Service) *tools {
	return &tools{service: s, system: systemv1.NewSystemServiceClient(s.deps.RPC.Conn(rpc.Gateway))}
}

func (*tools) ListTools(context.Context, *toolv1.ListToolsRequest) (*toolv1.ListToolsResponse, error) {
	return builtin.Listing(&toolv1.Tool{
		Name: selfTool, Effect: toolv1.Effect_EFFECT_ADMIN, ForAdmins: true,
		Permits:     []toolv1.Permit{toolv1.Permit_PERMIT_EXTERNAL_ACCESS},
		Description: "Publishes or unpublishes you over MCP or A2A, if an administrator asks. What you omit stays.",
		InputSchema: []byte(`{"type":"object","properties":{` + accessProperties + `}}`),
	}, &toolv1.Tool{
		Name: otherTool, Effect: toolv1.Effect_EFFECT_ADMIN, ForAdmins: true,
		Permits:     []toolv1.Permit{toolv1.Permit_PERMIT_EXTERNAL_ACCESS, toolv1.Permit_PERMIT_ADMIN_TOOLS},
		Description: "Publishes or unpublishes an agent over MCP or A2A, if an administrator asks. What you omit stays.",
		InputSchema: []byte(`{"type":"object","properties":{"agent":{"type":"string"},` + accessProperties + `},"required":["agent"]}`),
	}), nil
}

func (t *tools) Call(req *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer) error {
	text, err := t.setAccess(stream.Context(), req)
	return builtin.Answer(stream, text, err)
}

// accessChange is the arguments of both tools.
type accessChange struct {
	Agent       string    `json:"agent,omitzero"`
	MCP         *bool     `json:"mcp,omitzero"`
	A2A         *bool     `json:"a2a,omitzero"`
	Description *string   `json:"description,omitzero"`
	Tools       *[]string `json:"tools,omitzero"`
}

func accessChangeOf(req *toolv1.CallRequest) (accessChange, error) {
	change, err := builtin.Decode[accessChange](req.GetArguments())
	self := req.GetOrigin().GetAgent()
	switch own := req.GetRef().GetTool() == selfTool; {
	case err != nil:
		return change, err
	case own && self == "":
		return change, errors.New("only an agent can use this tool; try " + otherTool)
	case own && change.Agent != "" && change.Agent != self:
		return change, errors.New("this tool changes no agent but you")
	case !own && change.Agent == "":
		return change, errors.New(`the argument "agent" is required`)
	case len(change.edits()) == 0:
		return change, errors.New("give at least one of mcp, a2a, description and tools")
	}
	change.Agent = cmp.Or(change.Agent, self)
	return change, nil
}

func (c accessChange) edits() []*configv1.Edit {
	return slices.Concat(accessEdit("mcp", c.MCP, document.Flag), accessEdit("a2a", c.A2A, document.Flag),
		accessEdit("description", c.Description, document.Text), accessEdit("tools", c.Tools, document.Texts))
}

// accessEdit is no edit for a value that was not given.
func accessEdit[T any](key string, value *T, node func(T) *document.Node) []*configv1.Edit {
	if value == nil {
		return nil
	}
	return []*configv1.Edit{configedit.Set("", node(*value), "external_access", key)}
}

func (t *tools) setAccess(ctx context.Context, req *toolv1.CallRequest) (string, error) {
	change, err := accessChangeOf(req)
	if err != nil {
		return "", invalid(err)
	}
	cfg, err := t.service.updateAgent(ctx, req.GetCaller(), change.Agent, change.edits())
	if err != nil {
		return "", err
	}
	// Status returns when the edit is in force everywhere. Without a gateway it
	// stands all the same, and the endpoints are told as paths.
	system, _ := t.system.Status(ctx, &systemv1.StatusRequest{Caller: req.GetCaller()})
	return describeAccess(outline(cfg, change.Agent), system.GetPublicUrl()), nil
}

func describeAccess(a *configv1.Agent, publicURL string) string {
	if len(a.GetDoors()) == 0 {
		return "Saved. Outside callers cannot reach " + a.GetName() + "."
	}
	lines := []string{"Saved. " + a.GetName() + " is published."}
	if slices.Contains(a.GetDoors(), "mcp") {
		lines = append(lines, fmt.Sprintf("MCP: %s/api/mcp, as the tool ask_%s", publicURL, a.GetName()))
	}
	if slices.Contains(a.GetDoors(), "a2a") {
		lines = append(lines, fmt.Sprintf("A2A: %s/api/a2a/agents/%s", publicURL, a.GetName()))
	}
	for _, door := range a.GetClosedDoors() {
		lines = append(lines, fmt.Sprintf("The deployment's %s door is still closed. An administrator opens it on the dashboard's Config page, or with `parley doors open %s`.",
			strings.ToUpper(door), door))
	}
	lines = append(lines, "A caller needs a token. Their turns may use "+cmp.Or(strings.Join(a.GetOutsideTools(), ", "), "no tools")+".")
	return strings.Join(lines, "\n")
}
