package mcphost

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
)

// The built-in tools over the servers' resources and prompts.
const (
	listResources = "mcp_list_resources"
	readResource  = "mcp_read_resource"
	listPrompts   = "mcp_list_prompts"
	getPrompt     = "mcp_get_prompt"
	// libraryVersion changes when their definitions do.
	libraryVersion = "library-1"
)

func libraryTools() []*toolv1.Tool {
	tool := func(name, description, properties, required string) *toolv1.Tool {
		const schema = `{"type":"object","properties":{%s"server":{"type":"string","description":"The MCP server's name. Optional."}}%s}`
		return &toolv1.Tool{
			Name: name, Description: description, Effect: toolv1.Effect_EFFECT_READ, InputSchema: fmt.Appendf(nil, schema, properties, required),
		}
	}
	return []*toolv1.Tool{
		tool(listResources, "List the resources and resource templates of the MCP servers.", "", ""),
		tool(readResource, "Read an MCP resource by its URI.", `"uri":{"type":"string"},`, `,"required":["uri"]`),
		tool(listPrompts, "List the prompts of the MCP servers, with their arguments.", "", ""),
		tool(getPrompt, "Get the messages of an MCP prompt.",
			`"name":{"type":"string"},"arguments":{"type":"object","additionalProperties":{"type":"string"}},`, `,"required":["name"]`),
	}
}

func hasResources(st *status) bool { return st.callable() && st.catalog.GetResources() }

func hasPrompts(st *status) bool { return st.callable() && st.catalog.GetPrompts() }

// query is the arguments of any of the tools.
type query struct {
	Server    string         `json:"server"`
	URI       string         `json:"uri"`
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

// shelf is the servers that offer one of the two kinds.
type shelf struct {
	kind    string
	servers []*server
	listing mcphostv1.Query_Kind
}

func (p *provider) callLibrary(req *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer) error {
	var sh shelf
	var run func(shelf, context.Context, query) (*toolv1.Result, error)
	switch servers := p.fleet.survey(stream.Context(), req.GetOrigin().GetProject()); req.GetRef().GetTool() {
	case listResources:
		sh, run = resourceShelf(servers), shelf.list
	case readResource:
		sh, run = resourceShelf(servers), shelf.readResource
	case listPrompts:
		sh, run = promptShelf(servers), shelf.list
	case getPrompt:
		sh, run = promptShelf(servers), shelf.getPrompt
	default:
		return grpcstatus.Errorf(codes.FailedPrecondition, "mcp-host has no tool %q", req.GetRef().GetTool())
	}
	var result *toolv1.Result
	q, err := sh.narrow(req.GetArguments())
	if err == nil {
		result, err = run(sh, stream.Context(), q)
	}
	if err != nil {
		result = toolresult.Errorf("%s", message(err))
	}
	result.Json = p.mask.JSON(result.GetJson())
	return sendResult(stream, result)
}

func offering(servers []*server, has func(*status) bool) []*server {
	return slices.DeleteFunc(servers, func(s *server) bool { return !has(s.visible()) })
}

func resourceShelf(servers []*server) shelf {
	return shelf{kind: "resource", servers: offering(servers, hasResources), listing: mcphostv1.Query_KIND_LIST_RESOURCES}
}

func promptShelf(servers []*server) shelf {
	return shelf{kind: "prompt", servers: offering(servers, hasPrompts), listing: mcphostv1.Query_KIND_LIST_PROMPTS}
}

// narrow reads the arguments, and keeps only the server that they name, if any.
func (sh *shelf) narrow(arguments []byte) (q query, err error) {
	if err := json.Unmarshal(arguments, &q); err != nil && len(arguments) > 0 {
		return q, fmt.Errorf("the arguments do not fit the tool's schema: %w", err)
	}
	if q.Server == "" {
		return q, nil
	}
	i := slices.IndexFunc(sh.servers, func(s *server) bool { return s.id.name == q.Server })
	if i < 0 {
		return q, fmt.Errorf("no running server named %q offers %ss; these do: %s", q.Server, sh.kind, names(sh.servers))
	}
	sh.servers = sh.servers[i : i+1]
	return q, nil
}

func names(servers []*server) string {
	if len(servers) == 0 {
		return "(none)"
	}
	var all []string
	for _, s := range servers {
		all = append(all, s.id.name)
	}
	return strings.Join(all, ", ")
}
