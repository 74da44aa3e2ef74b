package scenarios

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestACancelledRequestIsNotTakenUpLater(t *testing.T) {
	asked := make(chan struct{})
	w := start(t, options{script: func(req modeltest.Request) modeltest.Reply {
		if req.Last().Text == "drop the database" {
			close(asked)
			return modeltest.Reply{Hold: make(chan struct{})}
		}
		return obey(req)
	}})
	ask := w.Go("ask", "--thread", "t", "drop the database")
	<-asked
	ask.Signal(syscall.SIGINT)
	ask.Wait()
	equal(t, w.Must("ask", "--thread", "t", "hello"), "heard hello")

	w.Go("ask", "--thread", "t", call(harness.Change, `{}`))
	w.awaited()
	queued := w.Go("ask", "--thread", "t", "never mind")
	harness.Eventually(t, "it is queued", func() bool { return strings.Contains(w.Must("threads", "show", "t"), "[queued]") })
	queued.Signal(syscall.SIGINT)
	harness.Eventually(t, "it is cancelled", func() bool { return strings.Count(w.Must("threads", "show", "t"), "[cancelled") == 2 })
	contains(t, w.Must("threads", "list"), "waiting")
	w.Must("threads", "cancel", "t")
	contains(t, w.Must("ask", "--thread", "t", "hello"), "I cancelled that request")
}

func TestAnApprovedCallDoesNotWaitForASlowSibling(t *testing.T) {
	changed := make(chan struct{})
	w := start(t, options{answer: func(w http.ResponseWriter, r *http.Request, c harness.ToolCall) {
		if c.Tool == "change" {
			close(changed)
		}
		select {
		case <-changed:
			fmt.Fprint(w, c.Tool)
		case <-r.Context().Done():
		}
	}})
	ask := w.Go("ask", call(harness.Look, `{}`)+call(harness.Change, `{}`))
	id := w.awaited().ID
	harness.Eventually(t, "ask names the approval", func() bool { return strings.Contains(ask.Stderr.String(), id) })
	w.Must("approvals", "approve", id)
	equal(t, ask.Output(), "look | change")
}

func TestRevokingATokenStopsItsTurns(t *testing.T) {
	w := start(t, options{
		config: doorOpen, agents: map[string]string{"assistant": published("limits: {steps: 1000000}", harness.Look)},
		script: func(modeltest.Request) modeltest.Reply {
			return modeltest.Reply{Calls: []modeltest.Call{{Name: harness.Look, Arguments: "{}"}}}
		},
	})
	w.Must("tools", "list")
	reply := w.connect(w.Must("tokens", "mint", "--label", "partner", "--all-agents")).askLater("assistant", "go on for ever")
	harness.Eventually(t, "the turn runs", func() bool { return len(w.tool.Calls()) > 0 })
	w.Must("tokens", "revoke", harness.List[approval](w.Stack, "tokens", "list")[0].ID)
	<-reply
	harness.Eventually(t, "the turn has ended", func() bool { return strings.Contains(w.Must("threads", "list"), "idle") })
	name := strings.Fields(strings.Split(w.Must("threads", "list"), "\n")[1])[0]
	contains(t, w.Must("threads", "show", name), "was revoked")
}

func TestAModelThatTakesNoImagesIsToldOfThem(t *testing.T) {
	w := start(t, options{script: func(req modeltest.Request) modeltest.Reply {
		if slices.ContainsFunc(req.Messages, func(m modeltest.Message) bool { return m.Images > 0 }) {
			return modeltest.Reply{Status: http.StatusBadRequest, Text: "this model takes text only"}
		}
		return obey(req)
	}})
	for _, dir := range []string{w.Dir, filepath.Join(w.Home, "agents", "assistant", "workspace")} {
		harness.WriteFile(t, filepath.Join(dir, "a.gif"), "GIF89a\x01\x00\x01\x00\x00\x00\x00;")
	}
	contains(t, w.Must("ask", "--thread", "t", call("read_file", `{"path":"a.gif"}`)), "cannot be shown")
	contains(t, w.Must("ask", "--thread", "t", "hello"), "hello")
}

func TestATurnOutlivesAMomentWithoutItsAgentsFile(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	w := start(t, options{agents: map[string]string{"a": `{}`}, answer: func(w http.ResponseWriter, _ *http.Request, _ harness.ToolCall) {
		close(entered)
		<-release
		fmt.Fprint(w, "seen")
	}})
	ask := w.Go("ask", "--agent", "a", call(harness.Look, `{}`))
	<-entered
	equal(t, os.RemoveAll(filepath.Join(w.Home, "agents", "a")), nil)
	w.Must("status")
	close(release)
	w.audited("tool.result", 1)
	w.agent("a", `{security: {tools: {mcp__fake_lok: {approval: "always"}}}}`)
	equal(t, ask.Output(), "seen")
	contains(t, w.Run("tools", "list", "--agent", "a").Stderr, "mcp__fake_lok")
}

func TestADamagedOrOutdatedIndexIsRebuilt(t *testing.T) {
	w := start(t, options{})
	park := func() string {
		w.Go("ask", "--thread", "t", call(harness.Change, `{}`))
		contains(t, w.awaited().Tool, harness.Change)
		contains(t, w.Must("threads", "list"), "assistant")
		return w.awaited().ID
	}
	id := park()
	w.Processes[harness.All].Kill()
	files, err := filepath.Glob(filepath.Join(w.Home, "data", "index", "*.db"))
	equal(t, err == nil && len(files) > 0, true)
	for _, file := range files {
		equal(t, os.Truncate(file, int64(2*os.Getpagesize())), nil)
	}
	w.Start()
	equal(t, w.awaited().ID, id)
	contains(t, w.Must("threads", "list"), "waiting")
	w.Must("approvals", "reject", id)
	w.Must("ask", "--thread", "old", "hi")
	w.Must("threads", "list")

	w.Processes[harness.All].Kill()
	equal(t, os.RemoveAll(filepath.Join(w.Home, "data", "jetstream")), nil)
	w.Start()
	park()
	equal(t, strings.Contains(w.Must("threads", "list"), "old"), false)
}

func TestWorkspaceCallsOfOneStepKeepTheirOrder(t *testing.T) {
	w := start(t, options{})
	read := call("read_file", `{"path":"a"}`)
	ask := w.Go("ask", call("write_file", `{"path":"a","content":"first"}`)+read+call("bash", `{"command":"echo second > a"}`)+read)
	w.Must("approvals", "approve", w.awaited().ID)
	results := strings.Split(ask.Output(), " | ")
	contains(t, results[1], "first")
	contains(t, results[3], "second")
}
