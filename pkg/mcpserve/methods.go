package mcpserve

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-agents/parley/pkg/builtin"
)

const (
	capabilities = `{"tools":{}}`
	uncached     = `{"ttlMs":0,"cacheScope":"private"}`
)

// respond answers a request. Only a call of a tool takes any time.
func (s *Server) respond(ctx context.Context, r *request) []byte {
	result, failed := s.result(ctx, r)
	switch {
	case failed != nil:
		return r.fail(failed)
	case r.stateless():
		result = merge(fmt.Appendf(nil, `{"resultType":"complete","_meta":{%q:%s}}`, mcp.MetaKeyServerInfo, s.identity()), result)
	}
	return r.answer(result)
}

func (s *Server) result(ctx context.Context, r *request) ([]byte, *failure) {
	switch stateless := r.stateless(); {
	case r.Method == "tools/call":
		return s.call(ctx, r)
	case r.Method == "tools/list" && stateless:
		return merge(s.list(), []byte(uncached)), nil
	case r.Method == "tools/list":
		return s.list(), nil
	case r.Method == "server/discover" && stateless:
		return merge(s.introduce("supportedVersions", encode(mcp.SupportedProtocolVersions())), []byte(uncached)), nil
	case r.Method == "initialize" && !stateless:
		return merge(s.introduce("protocolVersion", encode(agree(r.Params.Offered))), fmt.Appendf(nil, `{"serverInfo":%s}`, s.identity())), nil
	case r.Method == "ping" && !stateless:
		return []byte("{}"), nil
	}
	return nil, failuref(jsonrpc.CodeMethodNotFound, "this server has no method %.80q in the request's revision of MCP; it offers only tools", r.Method)
}

func agree(offered string) string {
	if offered < firstStateless && slices.Contains(mcp.SupportedProtocolVersions(), offered) {
		return offered
	}
	return lastWithHandshake
}

func (s *Server) identity() []byte {
	return fmt.Appendf(nil, `{"name":"parley","version":%s}`, encode(s.Version))
}

func (s *Server) introduce(revisionKey string, revision []byte) []byte {
	instructions := fmt.Sprintf("These tools work in the workspace %s. Paths are relative to it.", s.Workspace.Dir)
	return fmt.Appendf(nil, `{%q:%s,"capabilities":%s,"instructions":%s}`, revisionKey, revision, capabilities, encode(instructions))
}

func (s *Server) list() []byte {
	type definition struct {
		Name        string              `json:"name"`
		Description string              `json:"description"`
		Schema      jsontext.Value      `json:"inputSchema"`
		Annotations builtin.Annotations `json:"annotations"`
	}
	var tools []definition
	for _, t := range s.Tools {
		tools = append(tools, definition{t.Name, t.Description, jsontext.Value(t.Schema), t.Annotations()})
	}
	return encode(map[string][]definition{"tools": tools})
}

func (s *Server) call(ctx context.Context, r *request) ([]byte, *failure) {
	tool, ok := builtin.Find(s.Tools, r.Params.Name)
	if !ok {
		return nil, failuref(jsonrpc.CodeInvalidParams, "there is no tool %.80q; tools/list names them", r.Params.Name)
	}
	return tool.Run(ctx, s.Workspace, r.Params.Arguments).GetJson(), nil
}
