package scenarios

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestAThreadOutlivesACrashOnEveryAPI(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := start(t, options{mode: mode})
		const arguments = `{"n":9007199254740993}`
		for _, api := range modeltest.APIs() {
			w.agent(api, fmt.Sprintf(`{model: "%s-fake:m"}`, api))
			equal(t, w.Must("ask", "--agent", api, "--thread", "t", call(harness.Look, arguments)), "did "+arguments)
		}
		w.Crash()
		for _, api := range modeltest.APIs() {
			equal(t, w.Must("ask", "--agent", api, "--thread", "t", "again"), "heard "+call(harness.Look, arguments)+", again")
			contains(t, w.Must("threads", "show", "t", "--agent", api), "← did "+arguments)
		}
		for _, r := range w.audited("tool.call", len(modeltest.APIs())) {
			contains(t, string(r.Arguments), "9007199254740993")
		}
		w.Must("audit", "verify")
		w.fails("several threads have that name", "threads", "show", "t")
	})
}

func TestTheFirstCommandNeedsNoSetUp(t *testing.T) {
	t.Parallel()
	s := harness.New(t, harness.Single)
	t.Cleanup(func() { s.Run("down") })
	if result := s.Run("status"); result.Code == 0 {
		t.Fatalf("status succeeded with nothing running: %+v", result)
	}
	asks := []*harness.Process{s.Go("ask", "hello"), s.Go("ask", "hello")} // they race to start it
	for _, ask := range asks {
		contains(t, ask.Output(), "parley models login")
	}
	contains(t, asks[0].Stderr.String()+asks[1].Stderr.String(), "Started Parley in the background")
	contains(t, s.Run("up").Stderr, "already running")
	info, err := os.Stat(s.Home)
	if err != nil || info.Mode().Perm() != 0o700 {
		t.Fatalf("the home is %v, %v", info, err)
	}
	s.Must("down")
	contains(t, s.Run("status").Stderr, "not running")
}

func TestAKeyIsAddedToARunningStackAndNeverShown(t *testing.T) {
	t.Parallel()
	fake, s := modeltest.New(t, obey), harness.New(t, harness.Single)
	s.Env = append(s.Env, "ANTHROPIC_BASE_URL="+fake.Provider("anthropic").BaseURL)
	s.Start()
	contains(t, s.Run("ask", "hi").Stderr, "offline")

	s.Pipe(modeltest.Key+"\n", "models", "login", "anthropic")
	ask := s.Go("ask", "hi")
	equal(t, ask.Output(), "heard hi")
	contains(t, ask.Stderr.String(), "anthropic:")

	s.Write("config.yaml", "models: {default: 'openai:some-model'}")
	if result := s.Run("ask", "hi"); result.Code == 0 || !strings.Contains(result.Stderr, "parley models login openai") {
		t.Fatalf("a configured model with no key gave %+v", result)
	}
	s.Must("down")
	err := filepath.WalkDir(s.Home, func(path string, _ os.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), modeltest.Key) {
			t.Errorf("%s holds the key", path)
		}
		return err
	})
	equal(t, err, nil)
}

func TestAStepsCallsRunInParallelAndAnswerInOrder(t *testing.T) {
	var all sync.WaitGroup
	all.Add(3)
	w := start(t, options{answer: func(w http.ResponseWriter, _ *http.Request, c harness.ToolCall) {
		all.Done()
		all.Wait()
		fmt.Fprint(w, c.Arguments)
	}})
	equal(t, w.Must("ask", call(harness.Look, `{"n":1}`)+call(harness.Look, `{"n":2}`)+call(harness.Look, `{"n":3}`)), `{"n":1} | {"n":2} | {"n":3}`)
}

func TestBadCallsGoBackToTheModel(t *testing.T) {
	w := start(t, options{agents: map[string]string{"assistant": `{model: "openai-chat-fake:m", disabled_tools: ["*_shell"]}`}})
	contains(t, w.Must("ask", call("mcp__fake_nothing", `{}`)), "no tool named")
	contains(t, w.Must("ask", call(harness.Shell, `{}`)), "no tool named")
	contains(t, w.Must("ask", call(harness.Look, `{"a":1,"\u0061":2}`)), "duplicate")
	contains(t, w.Must("ask", call(harness.Look, `{"a":`)), "not valid JSON")
	equal(t, len(w.tool.Calls()), 0)
	w.audited("tool.refused", 4)
	w.fails("no agent", "ask", "--agent", "nobody", "hi")
	w.fails("empty", "ask", " ")
}

func TestMessagesAndResultsPastTheBusLimit(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		big := strings.Repeat("é\"0123456789", 300_000) + "the needle"
		w := start(t, options{
			mode: mode, agents: map[string]string{"assistant": `{security: {profile: "trusted"}}`},
			answer: func(w http.ResponseWriter, _ *http.Request, _ harness.ToolCall) { fmt.Fprint(w, big) },
		})
		equal(t, w.Pipe(big, "ask", "-"), "heard "+big)
		equal(t, w.Must("tools", "call", harness.Look), big)

		preview := w.Must("ask", "--thread", "big", call(harness.Change, `{}`))
		if len(preview) > 20_000 {
			t.Fatalf("the model was given %d bytes", len(preview))
		}
		_, id, _ := strings.Cut(preview, `{"id":"`)
		search := call("read_result", fmt.Sprintf(`{"id":%q,"query":"THE NEEDLE"}`, id[:64]))
		contains(t, w.Must("ask", "--thread", "big", search), fmt.Sprintf("[at byte %d]", len(big)-len("the needle")))
		contains(t, w.Must("ask", "--thread", "big", call("read_result", fmt.Sprintf(`{"id":%q,"offset":%d}`, id[:64], len(big)-6))), "needle\n")
		contains(t, w.Must("ask", "--thread", "other", search), "no stored result")
	})
}

func TestAnImageReachesTheModel(t *testing.T) {
	w := start(t, options{script: func(req modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Text: fmt.Sprint(req.Last().Images)}
	}})
	harness.WriteFile(t, filepath.Join(w.Dir, "a.gif"), "GIF89a\x01\x00\x01\x00\x00\x00\x00;")
	harness.WriteFile(t, filepath.Join(w.Dir, "a.txt"), "text")
	equal(t, w.Must("ask", "--image", "a.gif", "what is it?"), "1")
	w.fails("is not a PNG", "ask", "--image", "a.txt", "what is it?")
}

func TestPastItsBudgetTheModelSearchesForTools(t *testing.T) {
	w := start(t, options{agents: map[string]string{"assistant": `{tool_budget_tokens: 10, disabled_tools: ["*_shell"]}`}})
	found := w.Must("ask", call("search_tools", `{"query":"change shell"}`))
	if !strings.Contains(found, harness.Change) || strings.Contains(found, harness.Shell) {
		t.Fatalf("the search found %s", found)
	}
	offered := strings.Join(w.model.Requests()[0].Tools, " ")
	contains(t, offered, "search_tools call_tool")
	equal(t, strings.Contains(offered, "mcp__"), false)

	ask := w.Go("ask", call("call_tool", `{"name":"`+harness.Change+`","arguments":{"n":1}}`))
	waiting := w.awaited()
	equal(t, waiting.Tool, harness.Change)
	w.Must("approvals", "approve", waiting.ID)
	equal(t, ask.Output(), `did {"n":1}`)
	contains(t, w.Must("ask", call("call_tool", `{"name":"`+harness.Shell+`"}`)), "no tool named")
}
