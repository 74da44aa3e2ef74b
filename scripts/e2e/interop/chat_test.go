//go:build interop

package interop

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const (
	askingScreen = "Type a letter, then Enter"
	idleScreen   = "· /help"
)

// terminal is a shell in a tmux server of the test's own, beside a stack.
type terminal struct {
	*harness.Stack
	t      *testing.T
	model  *modeltest.Server
	socket string
}

func newTerminal(t *testing.T, script func(modeltest.Request) modeltest.Reply) *terminal {
	t.Parallel()
	sockets, err := os.MkdirTemp("", "tmux") //nolint:usetesting // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	term := &terminal{Stack: harness.New(t, harness.Single), t: t, model: modeltest.New(t, script), socket: filepath.Join(sockets, "s")}
	term.Write("config.yaml", harness.ModelsYAML(term.model, "anthropic"))
	term.Start()
	t.Cleanup(func() {
		t.Logf("the terminal:\n%s", term.scrollback())
		term.tmux("kill-server")
		_ = os.RemoveAll(sockets)
	})
	term.tmux("-f", os.DevNull, "new-session", "-d", "-x", "90", "-y", "30", "-c", term.Dir, "sh")
	return term
}

func (term *terminal) tmux(args ...string) string {
	term.t.Helper()
	cmd := exec.Command("tmux", append([]string{"-u", "-S", term.socket}, args...)...)
	cmd.Env = term.Command("chat").Env
	cmd.Env = append(cmd.Env, "PS1=$ ", "LANG=C.UTF-8", "SHELL=/bin/sh",
		"PATH="+filepath.Dir(harness.Binary(term.t, harness.Parley))+":"+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		term.t.Fatalf("tmux %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (term *terminal) screen() string      { return term.tmux("capture-pane", "-p") }
func (term *terminal) scrollback() string  { return term.tmux("capture-pane", "-p", "-S", "-") }
func (term *terminal) press(key ...string) { term.tmux(append([]string{"send-keys"}, key...)...) }

func (term *terminal) enter(line string) {
	term.press("-l", "--", line)
	term.press("Enter")
}

func (term *terminal) until(what string, ok func(screen string) bool) {
	term.t.Helper()
	for deadline := time.Now().Add(harness.Patience); !ok(term.screen()); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			term.t.Fatalf("the screen never showed %s", what)
		}
	}
}

func (term *terminal) await(text string) {
	term.t.Helper()
	term.until(text, func(screen string) bool { return strings.Contains(screen, text) })
}

// answer waits until a question listens and the screen shows text, and until it is gone again.
func (term *terminal) answer(text, key string) {
	term.t.Helper()
	term.until("a question with "+text, func(s string) bool { return strings.Contains(s, text) && strings.Contains(s, askingScreen) })
	term.press(key)
	term.await("❯ " + key)
	term.press("Enter")
	term.until("the answer taken", func(s string) bool { return !strings.Contains(s, "❯ "+key) })
}

func (term *terminal) chat(command string) {
	term.enter(command)
	term.await(idleScreen)
}

func (term *terminal) leave() {
	term.press("C-d")
	term.until("the shell", func(s string) bool { return strings.HasSuffix(strings.TrimSpace(s), "$") })
}

// callOrEcho makes the call in a message `tool {json}`, and repeats anything else.
func callOrEcho(req modeltest.Request) modeltest.Reply {
	last := req.Last()
	if name, arguments, ok := strings.Cut(last.Text, " {"); ok && last.Role == modeltest.User {
		return modeltest.Reply{Calls: []modeltest.Call{{Name: name, Arguments: "{" + arguments}}}
	}
	if last.Text == "hang" {
		return modeltest.Reply{Text: "A first thought", Stall: true}
	}
	return modeltest.Reply{Text: "Heard: " + last.Text}
}

func TestChatFixesAFailingTest(t *testing.T) {
	bash := func(command string) modeltest.Call {
		return modeltest.Call{Name: "bash", Arguments: fmt.Sprintf(`{"command":%q}`, command)}
	}
	steps := []modeltest.Call{
		{Name: "list_dir", Arguments: `{}`},
		bash("go test ./..."),
		{Name: "grep", Arguments: `{"pattern":"func Sum"}`},
		{Name: "read_file", Arguments: `{"path":"sum.go"}`},
		bash("go test -run TestSum ."), bash("go vet ./..."), bash("go test -v ."),
		{Name: "edit_file", Arguments: `{"path":"sum.go","old_string":"\t\ttotal -= n","new_string":"\t\ttotal += n"}`},
		bash("gofmt -l ."), bash("go vet ."), bash("go test -run TestSum -v ."), bash("go vet . && go test ."),
		bash("gofmt -d sum.go"), bash("go test -count=1 ./..."),
	}
	term := newTerminal(t, func(req modeltest.Request) modeltest.Reply {
		if step := len(req.Messages) / 2; step < len(steps) {
			return modeltest.Reply{Calls: steps[step : step+1], Text: map[int]string{0: "I'll look around first.", 7: "`Sum` subtracts."}[step]}
		}
		return modeltest.Reply{Text: "## Fixed\n\nThe loop **subtracted** each number:\n\n```go\ntotal += n\n```\n\n" +
			"| Check | Result |\n|---|---|\n| `go vet` | clean |\n\n- Last run: " + strings.Fields(req.Last().Text)[0] + "\n- Nothing else changed"}
	})
	for name, text := range map[string]string{
		"go.mod":      "module sum\n\ngo 1.22\n",
		"sum.go":      "package sum\n\nfunc Sum(ns ...int) (total int) {\n\tfor _, n := range ns {\n\t\ttotal -= n\n\t}\n\treturn total\n}\n",
		"sum_test.go": "package sum\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif got := Sum(1, 2); got != 3 {\n\t\tt.Fatalf(\"got %d\", got)\n\t}\n}\n",
	} {
		harness.WriteFile(t, filepath.Join(term.Dir, name), text)
	}
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	term.chat("GOCACHE=" + strings.TrimSpace(string(cache)) + " parley chat")
	term.enter("Fix the failing test")
	for _, prefix := range []string{"go test", "go vet", "gofmt"} {
		term.answer("Always allow `"+prefix+" …`", "a")
	}
	term.await("Nothing else changed")

	all := term.scrollback()
	expect(t, all, "✗ bash go test ./...", "--- FAIL: TestSum", "-         total -= n", "+         total += n", "✓ bash go test -count=1 ./...", "• Last run: ok")
	if asked, ran := strings.Count(all, "wants to"), strings.Count(all, "✓ bash")+strings.Count(all, "✗ bash"); asked != 3 || ran != 10 {
		t.Errorf("%d prompts for %d shell commands, want 3 for 10", asked, ran)
	}
	if strings.Contains(all, "**") || strings.Contains(all, "```") || strings.Count(all, idleScreen) != 1 {
		t.Error("raw Markdown, or an old frame, is left on the screen")
	}
}

func TestChatApprovals(t *testing.T) {
	term := newTerminal(t, callOrEcho)
	term.Write("agents/careful/agent.json5", `{security: {profile: "locked-down"}}`)
	term.Write("agents/middle/agent.json5", `{}`)
	term.UseTool(func(w http.ResponseWriter, _ *http.Request, _ harness.ToolCall) { w.WriteHeader(http.StatusGone) })
	harness.WriteFile(t, filepath.Join(term.Dir, "notes"), "keep\nold\n")
	term.chat("parley chat")

	term.press("-l", `bash {"command":"rm notes"}`)
	term.press("Enter", "y", "Enter", "a") // typed ahead: a message to send next, and a draft
	term.answer("Always allow this exact command", "n")
	term.await("Tell the agent why")
	term.enter("I need them")
	term.await("Heard: y")
	expect(t, term.scrollback(), "│ rm notes", "I need them")
	term.press("C-u")

	term.enter(`bash {"command":"echo elsewhere"}`)
	term.await(askingScreen)
	term.Must("approvals", "approve", harness.List[waiting](term.Stack, "approvals", "list")[0].ID)
	term.await("Heard: elsewhere")
	term.await("decided elsewhere")

	inner := fmt.Sprintf(`talk_to_agent {"agent":"careful","message":%q}`, `bash {"command":"echo deep"}`)
	term.enter(fmt.Sprintf(`talk_to_agent {"agent":"middle","message":%q}`, inner))
	term.answer("careful, asked by middle, wants to run", "y")
	term.await("Heard: Heard: Heard: deep")

	term.enter(harness.Change + " {}")
	term.answer("wants to call "+harness.Change, "y")
	term.answer("Its outcome is unknown", "d")
	term.await("✓ " + harness.Change)

	term.enter("/agent careful")
	term.await("careful · ")
	term.enter(fmt.Sprintf(`write_file {"path":"notes","content":%q}`, "keep\n"+strings.Repeat("new\n", 99)+"the end\n"))
	term.answer("View all 102 lines", "v")
	term.answer("+ the end", "y")
	term.await("✓ write_file")
	expect(t, term.scrollback(), "wants to overwrite notes", "│   keep", "│ - old")
}

func TestChatOutlivesInterruptions(t *testing.T) {
	term := newTerminal(t, callOrEcho)
	term.chat("parley chat --thread work")
	term.enter("hang")
	term.await("A first thought")
	term.press("C-c")
	term.await("Cancelled.")

	term.tmux("set-buffer", "one\n\ttwo")
	term.tmux("paste-buffer", "-p")
	term.press("C-j", "3", "Enter")
	term.await("Heard: ")
	if got := term.model.Requests()[1].Last().Text; !strings.HasSuffix(got, "one\n\ttwo\n3") {
		t.Errorf("the model got %q", got)
	}

	term.enter(`bash {"command":"echo survived"}`)
	term.await(askingScreen)
	term.leave()
	term.enter("clear; NO_COLOR=1 parley chat --thread work")
	term.await(askingScreen)
	expect(t, term.scrollback(), "› hang", "› one", "Heard: ")
	term.Crash()
	term.tmux("resize-window", "-x", "60", "-y", "24")
	term.answer("Allow it?", "y")
	term.await("Heard: survived")
	if screen := term.tmux("capture-pane", "-p", "-e"); strings.Contains(screen, "\x1b") {
		t.Errorf("NO_COLOR left styles in %q", screen)
	}

	term.press("Up")
	term.until("the last message again", func(s string) bool { return strings.Contains(s, "survived\"}\n  assistant ·") })
	if info, err := os.Stat(filepath.Join(term.Home, "data", "chat-history")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the history: %v, %v", info, err)
	}
}

func TestChatWithAServersPromptsAndQuestions(t *testing.T) {
	term := newTerminal(t, callOrEcho)
	useServer(t, term.Stack, "everything", npx("everything"))
	awaitServer(t, term.Stack)
	term.chat("parley chat")
	term.press("/")
	term.await("/tools-reload")
	term.press("-l", "everything:ar")
	term.await("/everything:args-prompt")
	term.press("Tab", "Enter")
	term.await("Enter goes on")
	term.enter("Oslo")
	term.await("Heard: What's weather in Oslo")

	term.enter("mcp__everything_trigger-elicitation-request {}")
	term.answer("wants to call", "y")
	term.answer("Answer it?", "y")
	for range 20 {
		var field string
		term.until("a field, or the reply", func(s string) bool {
			field = s
			return strings.Contains(s, "Enter goes on") || strings.Contains(s, idleScreen) && !strings.Contains(s, "Ctrl-C")
		})
		if !strings.Contains(field, "Enter goes on") {
			break
		}
		if strings.Contains(field, "\nname (string)") {
			term.press("-l", "Ada")
		}
		term.press("Enter")
		term.until("the next", func(s string) bool { return s != field && !strings.Contains(s, "› Ada") })
	}
	expect(t, term.scrollback(), "Name: Ada")
}

func TestAskOnATerminal(t *testing.T) {
	term := newTerminal(t, func(req modeltest.Request) modeltest.Reply {
		if req.Last().Role == modeltest.Tool {
			return modeltest.Reply{Text: req.Last().Text + " \x1b]2;raw\a &#27;]2;entity&#7; [x](<&#27;]2;link&#7;>) over"}
		}
		return callOrEcho(req)
	})
	title := term.tmux("display", "-p", "#{pane_title}")
	harness.WriteFile(t, filepath.Join(term.Dir, "in"), `bash {"command":"printf '\\033]2;tool\\007'"}`)
	term.enter(`cat in | parley ask; echo "ended $?"`)
	term.answer("wants to run", "y")
	term.await("ended 0")
	expect(t, term.scrollback(), `\u001b]2;tool`, `\u001b]2;raw`, `\u001b]2;entity`, `\u001b]2;link`)
	if now := term.tmux("display", "-p", "#{pane_title}"); now != title {
		t.Errorf("the title became %q", now)
	}
	term.enter(`parley ask hang; echo "ended $?"`)
	term.await("A first thought")
	term.press("C-c")
	term.await("ended 130")
}
