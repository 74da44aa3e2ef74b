package mcpdoor

import (
	"context"
	"crypto/sha256"
	stdjson "encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/services/inboundgateway/door"
)

const (
	listAgentsTool = "parley_list_agents"
	askPrefix      = "ask_"
	askSchema      = `{"type":"object","properties":{` +
		`"message":{"type":"string","description":"What to ask or tell the agent."},` +
		`"thread_id":{"type":"string","description":"Continues the conversation that returned it. Leave it out to start a new one."}}}`
	cachedListings = 256
)

// publicAgent is all that an outside caller ever sees of an agent.
type publicAgent struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Tool        string `json:"tool"`
}

func reachable(cfg *config.Config, who *callerv1.Caller) []publicAgent {
	var agents []publicAgent
	for _, name := range slices.Sorted(maps.Keys(cfg.Agents)) {
		if door.Reaches(cfg, who, name) {
			agents = append(agents, publicAgent{Name: name, Description: cfg.Agents[name].ExternalAccess.Description, Tool: askPrefix + name})
		}
	}
	return agents
}

// listings keeps one SDK server for each set of agents, since building one is slow.
type listings struct {
	handlers *lru.Cache[[sha256.Size]byte, http.Handler]
}

func newListings() *listings {
	handlers, _ := lru.New[[sha256.Size]byte, http.Handler](cachedListings) // fails only for a size below 1
	return &listings{handlers: handlers}
}

func (l *listings) handler(agents []publicAgent) http.Handler {
	key := sha256.Sum256(fmt.Appendf(nil, "%q", agents))
	handler, ok := l.handlers.Get(key)
	if !ok {
		server := newListingServer(agents)
		handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
			&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true})
		l.handlers.Add(key, handler)
	}
	return handler
}

// newListingServer lists tools and never runs one, so they have no handlers.
func newListingServer(agents []publicAgent) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "parley", Title: "Parley", Version: "1"}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
	})
	server.AddTool(&mcp.Tool{
		Name: listAgentsTool, Description: "Lists the agents that you can ask, and the tool for each.",
		InputSchema: stdjson.RawMessage(`{"type":"object","properties":{}}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}, nil)
	for _, agent := range agents {
		server.AddTool(&mcp.Tool{
			Name: agent.Tool, InputSchema: stdjson.RawMessage(askSchema),
			Description: fmt.Sprintf("Asks the agent %s: %s\nEach reply carries a thread_id; pass it back to continue the conversation. "+
				"If the result says that the agent waits or is still working, call again with that thread_id and no message: nothing is lost or done twice.",
				agent.Name, agent.Description),
		}, nil)
	}
	return server
}
