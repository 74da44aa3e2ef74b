package scenarios

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

type threadRow struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	State string `json:"state"`
	Turns int    `json:"turns"`
}

func (w *world) listedThreads() []threadRow {
	return harness.List[threadRow](w.Stack, "threads", "list")
}

// beside is another deployment, with the same model and tool.
func (w *world) beside(s *harness.Stack) *world {
	return &world{t: w.t, Stack: s, model: w.model, tool: w.tool}
}

func (w *world) backUp(flags ...string) string {
	w.t.Helper()
	file := filepath.Join(w.t.TempDir(), "parley.zip")
	w.Must(append([]string{"backup", file}, flags...)...)
	return file
}

// halt ends the processes whose names start with one of prefixes.
func (w *world) halt(prefixes ...string) {
	for name, p := range w.Processes {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			p.Signal(syscall.SIGTERM)
			p.Wait()
			delete(w.Processes, name)
		}
	}
}

// launch starts either NATS or all else.
func (w *world) launch(nats bool) {
	for _, name := range w.Names() {
		if strings.HasPrefix(name, harness.Bus) == nats {
			w.Launch(name)
		}
	}
}

// restoreCommand is for either mode. Apart, it starts NATS unless that runs.
func (w *world) restoreCommand(args ...string) []string {
	if args = append([]string{"restore"}, args...); len(w.Names()) == 1 {
		return args
	}
	if len(w.Processes) == 0 {
		w.Must("certs", "init", w.Credentials)
		w.launch(true)
	}
	return append(args, "--nats", w.NATSURL, "--credentials", w.Credentials)
}

func (w *world) restore(args ...string) {
	w.t.Helper()
	w.Must(w.restoreCommand(args...)...)
	w.launch(false)
	w.AwaitReady()
}

func (w *world) file(name string) string {
	w.t.Helper()
	data, err := os.ReadFile(filepath.Join(w.Home, name))
	equal(w.t, err, nil)
	return string(data)
}

// looksAtLength gives the tool that reads a result of several blobs' parts.
func looksAtLength(out http.ResponseWriter, _ *http.Request, c harness.ToolCall) {
	if fmt.Fprint(out, "did ", c.Arguments); c.Tool == "look" {
		fmt.Fprint(out, strings.Repeat("large ", 200_000), "the very end")
	}
}

// requireLongResult has the thread "large" read the end of that result.
func (w *world) requireLongResult() {
	w.t.Helper()
	id := regexp.MustCompile(`"id":"[0-9a-f]{64}"`).FindString(w.Must("threads", "show", "large"))
	contains(w.t, w.Must("ask", "--thread", "large", call("read_result", `{`+id+`,"offset":1200000}`)), "the very end")
}

func TestALaptopsBackupRestoresAnywhere(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := startLaptop(t)
		moveLaptop(w, w.beside(harness.New(t, mode)))
	})
}

func startLaptop(t *testing.T) *world {
	return start(t, options{config: a2aOpen, answer: looksAtLength, agents: map[string]string{"assistant": onA2A("", "*")}})
}

func moveLaptop(w, next *world) {
	t, token := w.t, w.partnerToken()
	w.Pipe("s3cret", "vault", "set", "PLANTED")
	w.Must("ask", "--thread", "talk", "one")
	w.Must("ask", "--thread", "large", call(harness.Look, `{}`))
	w.Write("agents/assistant/workspace/notes/a.txt", "noted")
	equal(t, os.Symlink("../../../data/keys/master.key", filepath.Join(w.Home, "agents/assistant/workspace/link")), nil)
	task := w.partner(rpc10, token, "assistant").begin(saying("", call(harness.Change, `{"n":1}`)))
	waiting := w.awaited()

	file, before := w.backUp(), w.Must("threads", "show", "large")
	contains(t, w.Must("backup", file), filepath.Join(w.Home, "data/keys/master.key"))
	info, err := os.Stat(file)
	equal(t, err, nil)
	equal(t, info.Mode(), 0o600)
	w.halt(harness.All)
	next.fails("leaves the master key out", next.restoreCommand(file)...)
	next.restore(file, "--key", filepath.Join(w.Home, "data/keys/master.key"))

	equal(t, next.awaited().ID, waiting.ID)
	next.Must("approvals", "approve", waiting.ID)
	next.partner(rpc10, token, "assistant").await(task.ID, a2a.TaskStateCompleted)
	equal(t, fmt.Sprint(w.tool.Calls()[1:]), `[{change {"n":1}}]`)
	equal(t, next.Must("ask", "--thread", "talk", "two"), "heard one, two")
	equal(t, next.Must("threads", "show", "large"), before)
	next.requireLongResult()
	contains(t, next.Must("vault", "rotate")+next.Must("vault", "list"), "PLANTED")
	equal(t, next.file("agents/assistant/workspace/notes/a.txt"), "noted")
	target, _ := os.Readlink(filepath.Join(next.Home, "agents/assistant/workspace/link"))
	equal(t, target, "../../../data/keys/master.key")
	next.Must("audit", "verify")
	next.audited("backup.restore", 1)

	asOldOwner := next.Command("tokens", "list")
	asOldOwner.Env = append(asOldOwner.Env, "PARLEY_URL="+next.URL, "PARLEY_TOKEN="+w.OwnerToken())
	equal(t, harness.Spawn(t, asOldOwner).Wait().Code, 1)

	home := w.beside(harness.New(t, harness.Single))
	home.restore(next.backUp(), "--key", filepath.Join(next.Home, "data/keys/master.key"))
	equal(t, home.Must("ask", "--thread", "talk", "three"), "heard one, two, three")
	home.Must("audit", "verify")
}

func TestARestoreKeepsWhatItReplaces(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := start(t, options{mode: mode})
		w.Must("ask", "--thread", "before", "one")
		file, config := w.backUp(), w.file("config.yaml")
		w.Must("ask", "--thread", "after", "two")
		equal(t, len(w.listedThreads()), 2)
		w.Must("audit", "verify")
		w.Write("config.yaml", config+"# edited\n")

		w.fails("is running", w.restoreCommand(file, "--force")...)
		w.halt(append(harness.Services(), harness.All)...)
		w.fails("--force", w.restoreCommand(file)...)
		w.restore(file, "--force")
		equal(t, fmt.Sprint(w.listedThreads()), "[{before one idle 1}]")
		equal(t, w.file("config.yaml"), config)
		w.Must("audit", "verify")

		kept, _ := filepath.Glob(filepath.Join(w.Home, "data", "replaced-*"))
		equal(t, len(kept), 1)
		old := w.beside(harness.New(t, harness.Single))
		if mode == harness.Split {
			old.restore(filepath.Join(kept[0], "backup.zip"), "--key", filepath.Join(w.Home, "data/keys/master.key"))
		} else {
			old.Home = kept[0]
			old.Write("data/keys/master.key", w.file("data/keys/master.key"))
			old.Start()
		}
		equal(t, old.Must("ask", "--thread", "after", "three"), "heard two, three")
		contains(t, old.file("config.yaml"), "# edited")
	})
}

const unasked = `security: {tools: {"mcp__fake_change": {approval: "never"}}}`

func TestARestoredTurnRepeatsNoWriteUnasked(t *testing.T) {
	thinking, goOn := make(chan struct{}, 2), make(chan struct{})
	w := start(t, options{agents: map[string]string{"assistant": "{" + unasked + "}"}, script: func(req modeltest.Request) modeltest.Reply {
		if req.Last().Role == modeltest.User {
			thinking <- struct{}{}
			<-goOn
		}
		return obey(req)
	}})
	release := sync.OnceFunc(func() { close(goOn) })
	defer release()
	ask := w.Go("ask", "--thread", "t", call(harness.Change, `{}`))
	<-thinking
	file := w.backUp("--with-key")
	release()
	equal(t, ask.Output(), "did {}")

	next := w.beside(harness.New(t, harness.Single))
	next.restore(file)
	held := next.awaited()
	equal(t, held.Kind, "unknown")
	equal(t, len(w.tool.Calls()), 1)
	next.Must("approvals", "settle", held.ID, "--retry")
	harness.Eventually(t, "the turn ends", func() bool { return next.listedThreads()[0].Turns == 1 })
	equal(t, len(w.tool.Calls()), 2)
	equal(t, next.Must("ask", "--thread", "t", call(harness.Change, `{"new":1}`)), `did {"new":1}`)
}

func TestABackupUnderLoad(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		var writes atomic.Int64
		w := start(t, options{
			mode: mode, config: "external_access: {mcp: {enabled: true}, rate_limit: {per_minute: 0}}\n",
			agents: map[string]string{"assistant": `{external_access: {mcp: true, description: "Answers", tools: ["*"]}, ` + unasked + `}`},
			answer: func(out http.ResponseWriter, _ *http.Request, c harness.ToolCall) {
				writes.Add(1)
				fmt.Fprint(out, "did ", c.Arguments, strings.Repeat(" long", 25_000))
			},
		})
		stop := w.keepBusy(6)
		defer stop()
		harness.Eventually(t, "the load is on", func() bool { return writes.Load() >= 12 })
		finished, file := w.listedThreads(), w.backUp()
		stop()
		made := writes.Load()

		next := w.beside(harness.New(t, harness.Single))
		next.restore(file, "--key", filepath.Join(w.Home, "data/keys/master.key"))
		harness.Eventually(t, "every turn ends or is settled", func() bool {
			for _, held := range next.inbox() {
				next.Run("approvals", "settle", held.ID, "--done")
			}
			return !slices.ContainsFunc(next.listedThreads(), func(t threadRow) bool { return t.State != "idle" })
		})
		equal(t, writes.Load(), made)
		restored := next.listedThreads()
		for _, was := range finished {
			equal(t, slices.ContainsFunc(restored, func(t threadRow) bool { return t.Name == was.Name && t.Turns == 1 }), true)
		}
		next.Must("audit", "verify")
	})
}

// keepBusy has callers start thread after thread, each with a write, until stop.
func (w *world) keepBusy(callers int) (stop func()) {
	var stopped atomic.Bool
	var calling sync.WaitGroup
	token := w.partnerToken()
	for range callers {
		o := w.connect(token)
		calling.Go(func() {
			for !stopped.Load() {
				id := rand.Text()
				if reply := o.ask("assistant", id, call(harness.Change, `{"id":"`+id+`"}`)); !strings.Contains(reply, id) {
					w.t.Errorf("a turn under load ended with %.200q", reply)
					return
				}
			}
		})
	}
	return func() {
		stopped.Store(true)
		calling.Wait()
	}
}

func TestABackupThatFailsLeavesTheLastOne(t *testing.T) {
	w := start(t, options{mode: harness.Split})
	file := w.backUp()
	before, _ := os.ReadFile(file)
	w.fails("never sends its master key", "backup", file, "--with-key")
	w.fails("not a regular file", "backup", filepath.Dir(file))

	wrong := filepath.Join(t.TempDir(), "key")
	harness.WriteFile(t, wrong, strings.Repeat("ab", 32))
	w.Env = append(w.Env, "PARLEY_MASTER_KEY_FILE="+wrong)
	w.fails("is not the master key", "backup", file, "--with-key")
	after, _ := os.ReadFile(file)
	equal(t, string(after), string(before))
	left, _ := os.ReadDir(filepath.Dir(file))
	equal(t, len(left), 1)
}
