//go:build interop

package interop

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/scripts/e2e/harness"
	"github.com/parley-agents/parley/scripts/e2e/interop/scenario"
)

func TestEverythingServer(t *testing.T) {
	transports := map[string]func(*testing.T) server{
		"stdio":      func(*testing.T) server { return npx("everything") },
		"streamable": func(t *testing.T) server { return remoteEverything(t, "streamableHttp", "/mcp") },
		"sse":        func(t *testing.T) server { return remoteEverything(t, "sse", "/sse") },
	}
	for name, entry := range transports {
		t.Run(name, func(t *testing.T) {
			harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
				s := harness.New(t, mode)
				useServer(t, s, "everything", entry(t))
				awaitServer(t, s.Start())
				for _, check := range []func(*testing.T, *harness.Stack){text, image, structured, resources, prompts, progress, elicitation} {
					check(t, s)
				}
			})
		})
	}
}

func remoteEverything(t *testing.T, transport, path string) server {
	address, port := freePort(t)
	cmd := exec.Command("node", "--import", scenario.Path("interop", "loopback.mjs"), installed(t, "mcp-server-everything"), transport)
	cmd.Env = []string{"PORT=" + port}
	serve(t, cmd, address)
	return server{URL: "http://" + address + path}
}

// result is what `parley tools call --json` prints.
type result struct {
	Content []struct {
		Type     string `json:"type"`
		MIMEType string `json:"mimeType"`
		Data     string `json:"data"`
	} `json:"content"`
	Structured struct {
		Conditions string `json:"conditions"`
	} `json:"structuredContent"`
}

func whole(t *testing.T, s *harness.Stack, tool, arguments string) (r result) {
	t.Helper()
	if err := json.Unmarshal([]byte(s.Must("tools", "call", "--json", tool, arguments)), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func text(t *testing.T, s *harness.Stack) {
	bothCommands(t, s, "mcp__everything_echo", `{"message": "Grüße, \"世界\" 🌍"}`, `Echo: Grüße, "世界" 🌍`)
	if r := s.Run("tools", "call", "mcp__everything_get-sum", `{"a": "one"}`); r.Code == 0 {
		t.Errorf("bad arguments were taken: %+v", r)
	}
}

func image(t *testing.T, s *harness.Stack) {
	const tool = "mcp__everything_get-tiny-image"
	r := whole(t, s, tool, "{}")
	if len(r.Content) != 3 || r.Content[1].Type != "image" || r.Content[1].MIMEType != "image/png" {
		t.Fatalf("want an image between two texts, got %+v", r)
	}
	source, err := os.ReadFile(scenario.Path("node_modules/@modelcontextprotocol/server-everything/dist/tools/get-tiny-image.js"))
	if err != nil {
		t.Fatal(err)
	}
	if data := r.Content[1].Data; data == "" || !strings.Contains(string(source), strconv.Quote(data)) {
		t.Errorf("the image is not the one in the server's source: %q", data)
	}
	expect(t, s.Must("ask", tool+" {}"), "(1 image(s))")
}

func structured(t *testing.T, s *harness.Stack) {
	const tool, arguments = "mcp__everything_get-structured-content", `{"location": "New York"}`
	if r := whole(t, s, tool, arguments); r.Structured.Conditions != "Cloudy" {
		t.Errorf("the structured content is %+v", r.Structured)
	}
	bothCommands(t, s, tool, arguments, `"conditions":"Cloudy"`)
}

func resources(t *testing.T, s *harness.Stack) {
	const document = "demo://resource/static/document/features.md"
	bothCommands(t, s, "mcp_list_resources", "{}", document, "demo://resource/dynamic/text/{")
	bothCommands(t, s, "mcp_read_resource", `{"uri": "`+document+`"}`, "# Everything Server - Features")
	bothCommands(t, s, "mcp_read_resource", `{"uri": "demo://resource/dynamic/text/7"}`, "Resource 7:")
	bothCommands(t, s, "mcp__everything_get-resource-links", `{"count": 2}`, "demo://resource/dynamic/text/2")
}

func prompts(t *testing.T, s *harness.Stack) {
	bothCommands(t, s, "mcp_list_prompts", "{}", "simple-prompt", "args-prompt")
	bothCommands(t, s, "mcp_get_prompt", `{"name": "args-prompt", "arguments": {"city": "Lisbon"}}`, "weather in Lisbon")
}

func progress(t *testing.T, s *harness.Stack) {
	r := s.Run("tools", "call", "mcp__everything_trigger-long-running-operation", `{"duration": 0.6, "steps": 3}`)
	expect(t, r.Stdout, "operation completed")
	expect(t, r.Stderr, "/3")
}

func elicitation(t *testing.T, s *harness.Stack) {
	const tool = "mcp__everything_trigger-elicitation-request"
	expect(t, s.Must("tools", "call", tool, "{}"), "declined") // nobody attends such a call

	ask := s.Go("ask", tool+" {}")
	s.Must("approvals", "approve", awaitWaiting(t, s, ask, "approval").ID)
	question := awaitWaiting(t, s, ask, "question")
	expect(t, question.Question.Message, "Please provide inputs")
	s.Must("approvals", "answer", question.ID, `{"name": "Interop", "integer": 17}`)
	expect(t, ask.Output(), "Name: Interop", "Favorite Integer: 17")
}
