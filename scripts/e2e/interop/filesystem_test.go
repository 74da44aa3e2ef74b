//go:build interop

package interop

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
	"github.com/parley-agents/parley/scripts/e2e/interop/scenario"
)

// note is a file whose content nothing else knows.
type note struct{ path, content string }

func newNote(t *testing.T) note {
	n := note{filepath.Join(t.TempDir(), "note.txt"), rand.Text()}
	harness.WriteFile(t, n.path, n.content)
	return n
}

// start runs a stack whose filesystem server holds the note.
func (n note) start(t *testing.T, mode harness.Mode, configYAML string) *harness.Stack {
	s := harness.New(t, mode)
	s.Write("config.yaml", configYAML)
	useServer(t, s, "filesystem", npx("filesystem", filepath.Dir(n.path)))
	awaitServer(t, s.Start())
	return s
}

// everyAPI checks that the terminal and the TypeScript client get the note's content, through each API.
func (n note) everyAPI(t *testing.T, s *harness.Stack) {
	client, want := scenario.Client{URL: s.URL, Token: scenario.Publish(s.Must)}, scenario.Answer(n.content)
	for _, api := range modeltest.APIs() {
		t.Log(api)
		s.Must("models", "use", api+"-fake:m")
		if got := s.Must("ask", scenario.Question); got != want {
			t.Fatalf("parley ask printed %q, want %q", got, want)
		}
		client.Ask(t, scenario.Question, "").Expect(t, want)
	}
}

// Each API serves a call and a reply, for each of two askers.
const requestsPerAPI = 4

func TestAnswersFromAFileWithTheStrictModel(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		n := newNote(t)
		fake := modeltest.New(t, scenario.Model(n.path))
		n.everyAPI(t, n.start(t, mode, harness.ModelsYAML(fake, "anthropic")))
		served := map[string]int{}
		for _, req := range fake.Requests() {
			served[req.API]++
		}
		for _, api := range modeltest.APIs() {
			if served[api] != requestsPerAPI {
				t.Errorf("%s served %d requests, want %d", api, served[api], requestsPerAPI)
			}
		}
	})
}

func TestAnswersFromAFileWithAimock(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		n := newNote(t)
		url := n.aimock(t)
		n.everyAPI(t, n.start(t, mode, harness.ModelsYAML(&modeltest.Server{URL: url}, "anthropic")))
		expect(t, get(t, url+"/__aimock/journal"), "/v1/chat/completions", "/v1/responses", "/v1/messages", ":streamGenerateContent")
	})
}

// aimock gives the answer only to a request whose tool result holds the note's content.
func (n note) aimock(t *testing.T) (url string) {
	fixtures := filepath.Join(t.TempDir(), "fixtures.json")
	harness.WriteFile(t, fixtures, fmt.Sprintf(`{"fixtures": [
		{"match": {"toolResultContains": %q}, "response": {"content": %q}},
		{"match": {"userMessage": %q, "toolName": %[4]q, "hasToolResult": false},
		 "response": {"toolCalls": [{"name": %[4]q, "arguments": {"path": %[5]q}}]}}
	]}`, n.content, scenario.Answer(n.content), scenario.Question, scenario.ReadTool, n.path))
	address, port := freePort(t)
	serve(t, exec.Command(installed(t, "llmock"), "--port", port, "--fixtures", fixtures, "--validate-on-load"), address)
	return "http://" + address
}

func TestTypeScriptClientNeedsATokenAndContinuesAThread(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		n := newNote(t)
		s := n.start(t, mode, harness.ModelsYAML(modeltest.New(t, scenario.Model(n.path)), "openai-chat"))
		client, want := scenario.Client{URL: s.URL, Token: scenario.Publish(s.Must)}, scenario.Answer(n.content)
		if got := (scenario.Client{URL: s.URL}).Ask(t, scenario.Question, ""); got.Status != http.StatusUnauthorized {
			t.Errorf("with no token the client got %+v", got)
		}

		first := client.Ask(t, scenario.Question, "")
		first.Expect(t, want)
		if slices.Sort(first.Tools); !slices.Equal(first.Tools, []string{"ask_assistant", "parley_list_agents"}) {
			t.Errorf("the door lists %v", first.Tools)
		}
		client.Ask(t, scenario.FollowUp, first.Result.Structured.ThreadID).Expect(t, want)
		client.Ask(t, scenario.FollowUp, "").Expect(t, scenario.Blank)
	})
}
