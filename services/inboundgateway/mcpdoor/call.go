package mcpdoor

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/parley-agents/parley/pkg/endpoint"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

func (d *Door) call(x *exchange, servers []string) {
	cfg, name := d.porch.Config.Current(), x.call.Params.Name
	switch agent, asks := strings.CutPrefix(name, endpoint.AskPrefix); {
	case name == listAgentsTool:
		list, _ := json.Marshal(map[string][]publicAgent{"agents": reachable(cfg, x.Caller)}) // configuration is valid text
		result := textResult(false, string(list))
		result.Structured = list
		x.answer(result)
	case asks && door.Reaches(cfg, x.Caller, agent):
		d.ask(x, agent)
	case len(servers) > 0 && !asks:
		d.relay(x, servers)
	default:
		x.reject(unknownTool(name))
	}
}

func unknownTool(name string) *rpcError {
	return rpcErrorf(jsonrpc.CodeInvalidParams, "unknown tool %.100q; tools/list names the ones that you can use", name)
}
