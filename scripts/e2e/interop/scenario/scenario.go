// Package scenario is the errand that the interop and container tests share: an
// agent answers from a file, which it reads with the real filesystem server.
package scenario

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// The errand's words.
const (
	ReadTool = "mcp__filesystem_read_text_file"
	Question = "What is the code word?"
	FollowUp = "Say it again."
	// Blank is the reply to FollowUp on a thread with no earlier answer.
	Blank = "I have said nothing yet."
)

// Answer is the reply to Question, for a file that holds content.
func Answer(content string) string { return "The code word is " + content }

// Model knows the file's path, and learns its content only from the tool.
func Model(path string) func(modeltest.Request) modeltest.Reply {
	return func(req modeltest.Request) modeltest.Reply {
		switch last := req.Last(); {
		case last.Role == modeltest.Tool:
			return modeltest.Reply{Text: Answer(last.Text)}
		case !strings.Contains(last.Text, FollowUp):
			return modeltest.Reply{Calls: []modeltest.Call{{Name: ReadTool, Arguments: fmt.Sprintf(`{"path":%q}`, path)}}}
		case len(req.Messages) == 1:
			return modeltest.Reply{Text: Blank}
		default:
			return modeltest.Reply{Text: req.Messages[len(req.Messages)-2].Text}
		}
	}
}

// Publish opens the MCP door to the assistant and its ReadTool, and mints a token.
func Publish(parley func(args ...string) string) (token string) {
	parley("agents", "publish", "assistant", "--mcp", "--description", "Knows the code word", "--tool", ReadTool)
	parley("doors", "open", "mcp")
	return parley("tokens", "mint", "--label", "typescript", "--agent", "assistant")
}

// Outcome is what the TypeScript client saw.
type Outcome struct {
	// Status is set if the door refused it.
	Status int      `json:"status"`
	Tools  []string `json:"tools"`
	Result struct {
		IsError bool `json:"isError"`
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		Structured struct {
			Reply    string `json:"reply"`
			ThreadID string `json:"thread_id"`
		} `json:"structuredContent"`
	} `json:"result"`
}

// Client is the official TypeScript MCP client, at the door of the Parley at URL.
type Client struct{ URL, Token string }

// Ask calls ask_assistant. An empty thread starts a new one.
func (c Client) Ask(t testing.TB, message, thread string) (outcome Outcome) {
	t.Helper()
	arguments, err := json.Marshal(struct {
		Message  string `json:"message"`
		ThreadID string `json:"thread_id,omitempty"`
	}{message, thread})
	if err != nil {
		t.Fatal(err)
	}
	out := harness.Spawn(t, exec.Command("node", Path("interop", "client.mjs"), c.URL+"/api/mcp", c.Token, "ask_assistant", string(arguments))).Output()
	if err := json.Unmarshal([]byte(out), &outcome); err != nil {
		t.Fatalf("the client printed %s: %v", out, err)
	}
	return outcome
}

// Expect fails the test unless the reply is want, as text and as structured content.
func (o Outcome) Expect(t testing.TB, want string) {
	t.Helper()
	if r := o.Result; r.IsError || len(r.Content) == 0 || r.Content[0].Text != want || r.Structured.Reply != want {
		t.Fatalf("the TypeScript client got %+v, want %q", o, want)
	}
}

// Path joins elem to scripts/e2e.
func Path(elem ...string) string {
	return filepath.Join(harness.Root(), "scripts", "e2e", filepath.Join(elem...))
}
