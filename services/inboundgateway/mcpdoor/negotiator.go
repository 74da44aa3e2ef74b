package mcpdoor

import (
	"context"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// negotiator is the SDK's server, built on first use. It answers the handshake,
// discovery, and whatever else the door does not.
func negotiator(republishes bool) func() http.Handler {
	return sync.OnceValue(func() http.Handler {
		options := &mcp.ServerOptions{
			Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
			SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
		}
		if can := options.Capabilities; republishes {
			can.Resources, can.Prompts = &mcp.ResourceCapabilities{}, &mcp.PromptCapabilities{}
			can.Completions, can.Logging = &mcp.CompletionCapabilities{}, &mcp.LoggingCapabilities{} //nolint:staticcheck // older revisions have it
			// Subscriptions are not declared, for want of a session to send updates on.
			// One that is made anyway ends with its request.
			options.SubscribeHandler = func(context.Context, *mcp.SubscribeRequest) error { return nil }
			options.UnsubscribeHandler = func(context.Context, *mcp.UnsubscribeRequest) error { return nil }
		}
		server := mcp.NewServer(&mcp.Implementation{Name: "parley", Title: "Parley", Version: "1"}, options)
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
			&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true})
	})
}
