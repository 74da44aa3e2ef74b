// Package servers tests the dashboard's MCP servers pages against the real binary.
package servers

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// rig is a stack with no servers, and an administrator's browser.
type rig struct {
	*harness.Stack
	*testing.T
	admin *dashboardtest.Client
}

func start(t *testing.T, mode harness.Mode) *rig {
	t.Parallel()
	s := harness.New(t, mode).Start()
	return &rig{Stack: s, T: t, admin: dashboardtest.Admin(t, s)}
}

// configure puts the members of mcpServers in force.
func (r *rig) configure(format string, args ...any) {
	r.Write("mcp.json", `{"mcpServers": {`+fmt.Sprintf(format, args...)+`}}`)
	r.Must("mcp", "list")
}

func (r *rig) file() string {
	text, _ := os.ReadFile(filepath.Join(r.Home, "mcp.json"))
	return string(text)
}

// await returns the page once it shows text.
func (r *rig) await(path, text string) (page *dashboardtest.Page) {
	r.Helper()
	harness.Eventually(r.T, path+" shows "+text, func() bool {
		page = r.admin.Get(path)
		return strings.Contains(page.Text(), text)
	})
	return page
}

func (r *rig) contains(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("want %q in: %s", part, text)
		}
	}
}

func form(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values.Set(pairs[i], pairs[i+1])
	}
	return values
}

// tracker is a remote server. Its tools answer with their arguments and the header X-Team.
type tracker struct {
	http.Handler
	server *mcp.Server
	calls  atomic.Int32
}

const issueSchema = `{"type":"object","properties":{"id":{"type":"integer","default":9007199254740993},"title":{"type":"string"}},"required":["title"]}`

func newTracker() *tracker {
	tr := &tracker{server: mcp.NewServer(&mcp.Implementation{Name: "tracker", Version: "1"}, nil)}
	tr.Handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tr.server }, nil)
	tr.offer("find_issues", "Finds the issues that match a query.", true)
	tr.offer("file_issue", "Files an issue.", false)
	return tr
}

func (tr *tracker) offer(name, description string, reads bool) {
	tool := &mcp.Tool{Name: name, Description: description, InputSchema: json.RawMessage(issueSchema), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: reads}}
	tr.server.AddTool(tool, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		tr.calls.Add(1)
		return &mcp.CallToolResult{
			Content:           []mcp.Content{&mcp.TextContent{Text: "<b>team</b> " + call.Extra.Header.Get("X-Team")}},
			StructuredContent: call.Params.Arguments,
		}, nil
	})
}

func (tr *tracker) serve(t *testing.T) (address string) {
	web := httptest.NewServer(tr)
	t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	return web.URL
}
