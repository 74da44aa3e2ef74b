package rpc

import (
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

func hostGrants() []grant {
	return []grant{
		// Replicas of mcp-host have a contract of their own. With ToolProviderService
		// they could also call the other providers' tools, past the gate.
		{from: []string{MCPHost}, as: nobody, methods: []string{
			mcphostv1.PeerService_Peek_FullMethodName,
			mcphostv1.PeerService_Run_FullMethodName,
		}},
		forAdmins(Registry, registryv1.RegistryService_ListServerTools_FullMethodName),
	}
}
