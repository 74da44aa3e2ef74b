package scenarios

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// piped starts a command whose standard input stays open until the test closes it.
func (w *world) piped(args ...string) (*harness.Process, io.WriteCloser) {
	read, write, err := os.Pipe()
	if err != nil {
		w.t.Fatal(err)
	}
	defer read.Close()
	w.t.Cleanup(func() { _ = write.Close() })
	cmd := w.Command(args...)
	cmd.Stdin = read
	return harness.Spawn(w.t, cmd), write
}

func (w *world) send(to io.Writer, text string) {
	if _, err := io.WriteString(to, text); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) awaitOutput(from *harness.Buffer, text string) {
	w.t.Helper()
	harness.Eventually(w.t, "the output has "+text, func() bool { return strings.Contains(from.String(), text) })
}

func TestAChatWithNoTerminalGoesLineByLine(t *testing.T) {
	w := start(t, options{agents: map[string]string{"other": `{description: "The other one"}`}})
	chat, input := w.piped("chat", "--thread", "t")
	w.send(input, "\uFEFFone\r\n\n/etc/two\n/new\nthree\n/help\n/tools change\n/tools-reload\n/mcp\n/agent\n/agent other\n/model gemini-fake:x\nfour")
	_ = input.Close()
	equal(t, chat.Output(), "heard one\nheard one, /etc/two\nheard three\nheard four")
	for _, want := range []string{"--thread t", "/tools-reload", harness.Change + " *", "assistant has", "ready ·", "The other one"} {
		contains(t, chat.Stderr.String(), want)
	}
	last := w.model.Requests()[3]
	equal(t, last.API+":"+last.Model, "gemini:x")

	chat, input = w.piped("chat", "--thread", "t")
	w.send(input, "/nope\n/model nope:x\n/agent nope\nfive\n")
	_ = input.Close()
	r := chat.Wait()
	equal(t, r.Stdout, "heard one, /etc/two, five\n")
	equal(t, r.Code, 1)
	for _, want := range []string{"› /etc/two", "no command /nope", `no provider "nope"`, `no agent "nope"`, "3 of the messages failed"} {
		contains(t, r.Stderr, want)
	}
}

func TestAPipedChatApprovesNothingAndOutlivesInterruptions(t *testing.T) {
	w := start(t, options{})
	chat, input := w.piped("chat")
	w.send(input, call(harness.Change, `{}`)+"y\n")
	w.awaitOutput(&chat.Stderr, "parley approvals approve "+w.awaited().ID)
	chat.Signal(syscall.SIGINT)
	w.awaitOutput(&chat.Stdout, "ask again.]\n\ny\n")
	equal(t, len(w.tool.Calls()), 0)

	w.Crash()
	w.send(input, "still here\n/exit\n")
	contains(t, chat.Output(), "\ny, still here")
}

func TestAskReadsWhatIsPiped(t *testing.T) {
	w := start(t, options{})
	silent, _ := w.piped("ask", "alone")
	equal(t, w.Pipe("a diff\n", "ask", "review"), "heard review\n\na diff")
	equal(t, w.Pipe("no argument", "ask"), "heard no argument")
	w.fails("empty", "ask")

	slow, input := w.piped("ask", "review")
	w.awaitOutput(&slow.Stderr, "Waiting for standard input")
	w.send(input, "slow")
	_ = input.Close()
	equal(t, slow.Output(), "heard review\n\nslow")

	late, input := w.piped("ask", call(harness.Change, `{}`))
	id := w.awaited().ID
	w.send(input, "too late")
	w.Must("approvals", "approve", id)
	equal(t, late.Wait().Code, 1)
	contains(t, late.Stderr.String(), "came too late")

	equal(t, silent.Output(), "heard alone")
	contains(t, silent.Stderr.String(), "the text is sent alone")
}

func TestAskAndToolsCallWorkInTheCurrentDirectory(t *testing.T) {
	w := start(t, options{})
	harness.WriteFile(t, filepath.Join(w.Dir, "here.txt"), "found here")
	contains(t, w.Must("ask", call("read_file", `{"path":"here.txt"}`)), "found here")
	contains(t, w.Must("tools", "call", "read_file", `{"path":"here.txt"}`), "found here")
}

func TestCompletionAsksARunningStackAndStartsNone(t *testing.T) {
	w := start(t, options{})
	w.Go("ask", "--thread", "work", call(harness.Change, `{}`))
	for line, want := range map[string]string{
		"approvals approve ": w.awaited().ID, "chat --agent as": "assistant", "ask --thread ": "work", "threads show w": "work",
		"tools call mcp__fake_ch": harness.Change, "mcp logs ": "fake",
	} {
		contains(t, w.Must(append([]string{"__complete"}, strings.Split(line, " ")...)...), want)
	}
	down := harness.New(t, harness.Single)
	equal(t, down.Must("__complete", "chat", "--agent", ""), ":4")
	if _, err := os.Stat(filepath.Join(down.Home, "logs")); err == nil {
		t.Error("completion started a stack")
	}
}
