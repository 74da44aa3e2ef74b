// Package chat tests the Chat and Approvals pages against the real binary.
package chat

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const bigNumber = "9007199254740993"

type world struct {
	*harness.Stack
	t     *testing.T
	model *modeltest.Server
	tool  *harness.Tool
	admin *dashboardtest.Client
}

// start runs a stack with the agents assistant, support and billing. Its tool dies on the word "die".
func start(t *testing.T, mode harness.Mode) *world {
	w := &world{t: t, model: modeltest.New(t, obey), Stack: harness.New(t, mode)}
	w.tool = w.UseTool(func(w http.ResponseWriter, _ *http.Request, call harness.ToolCall) {
		if strings.Contains(call.Arguments, `"die"`) {
			w.WriteHeader(http.StatusGone)
		}
		fmt.Fprint(w, "did ", call.Arguments)
	})
	w.Write("config.yaml", harness.ModelsYAML(w.model, "anthropic"))
	w.Write("agents/support/agent.json5", `{description: "Answers product questions", admin_tools: true}`)
	w.Write("agents/billing/agent.json5", `{security: {profile: "locked-down"}}`)
	w.Start().Must("tools", "list")
	w.admin = dashboardtest.Admin(t, w.Stack)
	return w
}

// obey calls each `tool {json}` line of a message and replies with the last
// result. It repeats any other message, and never ends one that starts with "stall".
func obey(req modeltest.Request) (reply modeltest.Reply) {
	last := req.Last()
	if last.Role == modeltest.Tool {
		return modeltest.Reply{Text: "The tool said: " + last.Text}
	}
	for line := range strings.Lines(last.Text) {
		if name, arguments, ok := strings.Cut(strings.TrimSpace(line), " {"); ok {
			reply.Calls = append(reply.Calls, modeltest.Call{Name: name, Arguments: "{" + arguments})
		}
	}
	if len(reply.Calls) == 0 {
		reply.Text, reply.Stall = "Heard: "+last.Text, strings.HasPrefix(last.Text, "stall")
	}
	return reply
}

// addAsker adds the server "forms", whose tool "order" asks a question and returns the answer.
func (w *world) addAsker() {
	const schema = `{"type":"object","required":["count"],"properties":{"count":{"type":"integer","title":"How many"},` +
		`"rush":{"type":"boolean"},"size":{"type":"string","enum":["small","large"]}}}`
	server := mcp.NewServer(&mcp.Implementation{Name: "forms", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "order", InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			answer, ok := req.Params.InputResponses["order"].(*mcp.ElicitResult)
			if !ok {
				question := &mcp.ElicitParams{Message: "What shall I <b>order</b>?", RequestedSchema: json.RawMessage(schema)}
				return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"order": question}}, nil
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(answer.Action, " ", answer.Content)}}}, nil
		})
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	w.t.Cleanup(func() { remote.CloseClientConnections(); remote.Close() })
	w.Must("mcp", "add", "forms", "--url", remote.URL)
	w.Must("tools", "list")
}

// tab is one chat page, with its stream.
type tab struct {
	*dashboardtest.Client
	t      *testing.T
	form   url.Values
	events *dashboardtest.Events
	// path is the thread's address, once it has a message.
	path string
}

var (
	eventsAddress = regexp.MustCompile(`data-events="([^"]+)"`)
	cardAddress   = regexp.MustCompile(`href="(/approvals/[0-9a-f]{20})"`)
)

func (w *world) open(c *dashboardtest.Client, path string) *tab {
	w.t.Helper()
	page := c.Get(path).Want(http.StatusOK)
	address := strings.ReplaceAll(eventsAddress.FindStringSubmatch(page.Body)[1], "&amp;", "&")
	return &tab{Client: c, t: w.t, form: page.Form("/chat/send"), events: c.Events(address), path: path}
}

func (w *world) chat(c *dashboardtest.Client, agent, text string) *tab {
	w.t.Helper()
	return w.open(c, "/chat?agent="+agent).say(text)
}

func (b *tab) say(text string) *tab {
	b.t.Helper()
	b.form.Set("text", text)
	b.path = b.Submit("/chat/send", b.form).Want(http.StatusNoContent).Header.Get("Parley-Thread")
	b.form.Set("nonce", b.form.Get("nonce")+"+")
	return b
}

// replied waits for a turn to end with these words, and returns its HTML.
func (b *tab) replied(text string) string {
	b.t.Helper()
	for {
		turn := b.events.Until("swap", `reply"`).Data
		if _, reply, _ := strings.Cut(turn, `reply"`); strings.Contains(reply, text) {
			return turn
		}
	}
}

// card waits for a call to be shown in the thread, and returns its address.
func (b *tab) card() string {
	b.t.Helper()
	return cardAddress.FindStringSubmatch(b.events.Until("swap", `class="wait `).Data)[1]
}

// decide sends one of a card's forms, with some fields changed.
func decide(c *dashboardtest.Client, card, decision string, changes url.Values) *dashboardtest.Page {
	form := c.Get(card).Want(http.StatusOK).Form(card + "/" + decision)
	maps.Copy(form, changes)
	return c.Submit(card+"/"+decision, form)
}

func change(arguments string) string { return harness.Change + " " + arguments }

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
