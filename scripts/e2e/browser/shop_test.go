//go:build interop

package browser_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-agents/parley/pkg/model/modeltest"
)

const (
	shopToken = "shop-3f9c1e7a52d84b60"
	complaint = "Order 4711 arrived damaged. Can you refund it?"
	refunded  = "The refund of 49.90 EUR is made."
	onItsWay  = "It left the warehouse this morning."
)

// shop is a remote MCP server that wants shopToken.
type shop struct {
	url     string
	refunds atomic.Int32
}

func newShop(t *testing.T) *shop {
	s, server := &shop{}, mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1"}, nil)
	offer := func(name, description string, reads bool, result string) {
		tool := &mcp.Tool{Name: name, Description: description, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: reads}}
		server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if !reads {
				s.refunds.Add(1)
			}
			<-after(150)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: result}}}, nil
		})
	}
	offer("get_order", "Looks an order up.", true, "Desk lamp, 49.90 EUR, delivered on Monday")
	offer("get_policy", "Returns one of the shop's policies.", true, "Damage is refunded in full within 30 days")
	offer("refund", "Refunds an order.", false, "done")

	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+shopToken {
			http.Error(w, "wrong token", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	s.url = web.URL
	return s
}

// answer is the model's part.
func answer(req modeltest.Request) modeltest.Reply {
	switch last := req.Last(); {
	case last.Text == complaint:
		return modeltest.Reply{Hold: after(400), Calls: []modeltest.Call{
			{Name: "mcp__shop_get_order", Arguments: `{"order":4711}`},
			{Name: "mcp__shop_get_policy", Arguments: `{"topic":"damage"}`},
		}}
	case last.Role != modeltest.Tool:
		return modeltest.Reply{Text: onItsWay}
	case last.Text == "done":
		return modeltest.Reply{Text: refunded}
	default:
		return modeltest.Reply{
			Hold: after(600), Text: "The desk lamp was delivered on Monday, and damage is refunded in full within **30 days**.",
			Calls: []modeltest.Call{{Name: "mcp__shop_refund", Arguments: `{"order":4711,"amount":"49.90 EUR","reason":"Damaged in transit"}`}},
		}
	}
}

// after gives a step some length in the timeline, of which docs/dashboard.png is a picture.
func after(milliseconds time.Duration) <-chan struct{} {
	done := make(chan struct{})
	time.AfterFunc(milliseconds*time.Millisecond, func() { close(done) })
	return done
}
