package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestLimitsEndATurn(t *testing.T) {
	w := start(t, options{
		agents: map[string]string{
			"steps":  `{limits: {steps: 4}}`,
			"time":   `{limits: {turn_minutes: 0.01}}`,
			"agent":  `{limits: {tokens_per_day: 1}}`,
			"caller": `{limits: {caller_tokens_per_day: 1}}`,
		},
		script: func(req modeltest.Request) modeltest.Reply {
			switch task := req.Messages[0].Text; task {
			case "hang":
				return modeltest.Reply{Hold: make(chan struct{})}
			case "hi":
				return modeltest.Reply{Text: "hello"}
			default:
				return modeltest.Reply{Calls: []modeltest.Call{{Name: task, Arguments: "{}"}}}
			}
		},
	})
	w.fails("limits.repeated_failures", "ask", "no_such_tool")
	equal(t, w.model.Count(), 3)
	w.fails("limits.steps", "ask", "--agent", "steps", harness.Look)
	equal(t, len(w.tool.Calls()), 4)
	w.fails("limits.turn_minutes", "ask", "--agent", "time", "hang")
	w.fails("the turn goes on", "ask", "--timeout", "3s", "hang")
	for agent, setting := range map[string]string{"agent": "limits.tokens_per_day", "caller": "limits.caller_tokens_per_day"} {
		equal(t, w.Must("ask", "--agent", agent, "hi"), "hello")
		w.fails(setting, "ask", "--agent", agent, "hi")
	}
}

func TestConcurrentTurnsAreLimited(t *testing.T) {
	var now, most atomic.Int32
	w := start(t, options{config: "turns: {concurrent: 2}", script: func(modeltest.Request) modeltest.Reply {
		if n := now.Add(1); n > most.Load() {
			most.Store(n)
		}
		defer now.Add(-1)
		time.Sleep(300 * time.Millisecond) // a slow model, so that turns would overlap
		return modeltest.Reply{Text: "ok"}
	}})
	var asks []*harness.Process
	for range 6 {
		asks = append(asks, w.Go("ask", "hi"))
	}
	for _, ask := range asks {
		equal(t, ask.Output(), "ok")
	}
	if most.Load() > 2 {
		t.Fatalf("%d turns ran at once", most.Load())
	}
}

func TestTheModelIsAskedAgainOnlyWhenThatCanHelp(t *testing.T) {
	var mu sync.Mutex
	var times []time.Time
	w := start(t, options{script: func(req modeltest.Request) modeltest.Reply {
		mu.Lock()
		defer mu.Unlock()
		switch times = append(times, time.Now()); {
		case strings.Contains(req.Last().Text, "poison"):
			return modeltest.Reply{Status: http.StatusBadRequest, Text: "never this"}
		case len(times) == 1:
			return modeltest.Reply{Status: http.StatusTooManyRequests, RetryAfter: time.Second}
		case len(times) == 2:
			return modeltest.Reply{Text: "half an ans", BreakOff: true}
		}
		return obey(req)
	}})
	equal(t, w.Must("ask", "--thread", "t", "one"), "heard one")
	w.fails("never this", "ask", "--thread", "t", "poison")
	equal(t, w.Must("ask", "--thread", "t", "two"), "heard one, two")
	mu.Lock()
	defer mu.Unlock()
	if len(times) != 5 || times[1].Sub(times[0]) < time.Second {
		t.Fatalf("the model was called at %v", times)
	}
}

func TestALongThreadIsCompactedAndItsTranscriptStaysWhole(t *testing.T) {
	// The model keeps the first word that it was ever told, if the summaries do.
	script := func(req modeltest.Request) modeltest.Reply {
		if strings.Contains(req.Messages[0].Text, "ZEBRA") {
			return modeltest.Reply{Text: "ZEBRA"}
		}
		return modeltest.Reply{Text: "forgotten"}
	}
	for name, declared := range map[string]string{"known context": "context_tokens: 3000, ", "context found by refusal": ""} {
		t.Run(name, func(t *testing.T) {
			w := start(t, options{script: script})
			w.model.LimitContext(3000)
			w.Write("config.yaml", strings.ReplaceAll(harness.ModelsYAML(w.model, "anthropic"), "{api:", "{"+declared+"api:"))
			w.Must("ask", "--thread", "t", "ZEBRA")
			const turns = 36
			for i := range turns {
				if i == turns-2 {
					w.Crash()
				}
				equal(t, w.Must("ask", "--thread", "t", fmt.Sprintf("turn-%d %s", i, strings.Repeat("word ", 200))), "ZEBRA")
			}
			transcript := w.Must("threads", "show", "t")
			contains(t, transcript, "[summarised for the model]")
			equal(t, strings.Count(transcript, "turn-"), turns)
			w.fails("context", "ask", "--thread", "t", strings.Repeat("word ", 5000))
			equal(t, w.Must("ask", "--thread", "t", "and now?"), "ZEBRA")
		})
	}
}

func TestCompactionInTheMiddleOfATurnRepeatsNoStep(t *testing.T) {
	w := start(t, options{answer: func(w http.ResponseWriter, _ *http.Request, c harness.ToolCall) {
		fmt.Fprint(w, c.Arguments, strings.Repeat(" word", 200))
	}, script: func(req modeltest.Request) modeltest.Reply {
		var n int
		_, _ = fmt.Sscanf(req.Last().Text, `{"n":%d}`, &n) // the request itself counts as 0
		if n == 15 || len(req.Tools) == 0 {
			return modeltest.Reply{Text: "all done"}
		}
		return modeltest.Reply{Calls: []modeltest.Call{{Name: harness.Look, Arguments: fmt.Sprintf(`{"n":%d}`, n+1)}}}
	}})
	w.Write("config.yaml", strings.ReplaceAll(harness.ModelsYAML(w.model, "anthropic"), "{api:", "{context_tokens: 4000, api:"))
	for i, api := range modeltest.APIs() {
		w.agent(api, fmt.Sprintf(`{model: "%s-fake:m", tools: ["*_look"]}`, api))
		equal(t, w.Must("ask", "--agent", api, "--thread", api, "count"), "all done")
		contains(t, w.Must("threads", "show", api), "[summarised for the model]")
		equal(t, len(w.tool.Calls()), 15*(i+1))
	}
}
