package scenarios

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// twoSeconds is a retention in days.
const twoSeconds = "retention: {threads_days: 0.000023}\n"

// stored counts the messages of a split stack's stream, or of a table's that start with a subject.
func (w *world) stored(service, stream, filter string) (n int) {
	for _, err := range w.Connect(service).Read(w.t.Context(), stream, filter, 1) {
		equal(w.t, err, nil)
		n++
	}
	return n
}

func TestAnIdleThreadGoesWithAllThatIsItsOwn(t *testing.T) {
	const config = a2aOpen + admitLoopback
	w := start(t, options{mode: harness.Split, config: config, agents: map[string]string{"assistant": onA2A("", "*")}})
	harness.Spawn(t, w.Command("serve", rpc.Runtime, "--nats", w.NATSURL, "--credentials", w.Credentials))
	hook, p := newPushReceiver(t, nil), w.partner(rpc10, w.partnerToken(), "assistant")
	task := p.begin(pushing(hook.URL, call("write_file", `{"path":"dir/a.txt","content":"a"}`)+call(harness.Change, `{}`)))
	harness.Eventually(t, "the task ends", func() bool {
		for _, waiting := range w.inbox() {
			w.Must("approvals", "approve", waiting.ID)
		}
		got, err := p.GetTask(t.Context(), &a2a.GetTaskRequest{ID: task.ID})
		return err == nil && got.Status.State == a2a.TaskStateCompleted
	})
	for !strings.Contains(hook.next(), "COMPLETED") {
		continue
	}
	w.Must("ask", "--thread", "idle", "one")
	parked := w.Go("ask", "--thread", "parked", call(harness.Change, `{"parked":1}`))
	waiting := w.awaited()
	remains := func() string {
		folders, _ := filepath.Glob(filepath.Join(w.Home, "agents/assistant/outside/*"))
		tasks, err := p.ListTasks(t.Context(), &a2a.ListTasksRequest{})
		equal(t, err, nil)
		return fmt.Sprintf("%d threads, %d tasks, %d folders, %d calls, %d webhooks", len(w.listedThreads()), len(tasks.Tasks), len(folders),
			w.stored(rpc.Registry, bus.TableStream(bus.CallsTable), ">"), w.stored(rpc.Runtime, bus.TableStream("webhooks"), ">"))
	}
	equal(t, remains(), "3 threads, 1 tasks, 1 folders, 3 calls, 1 webhooks")

	w.configure(config + twoSeconds)
	w.audited("thread.expire", 2)
	harness.Eventually(t, "only the parked thread is left", func() bool { return remains() == "1 threads, 0 tasks, 0 folders, 1 calls, 0 webhooks" })
	w.configure(config)
	w.fails("no thread", "threads", "show", "idle")
	failsAs[*a2a.Task](t, a2a.ErrTaskNotFound)(p.GetTask(t.Context(), &a2a.GetTaskRequest{ID: task.ID}))

	// No replica's cache of the thread outlasts it.
	equal(t, w.Must("ask", "--thread", "idle", "two"), "heard two")
	equal(t, w.Must("ask", "--thread", "idle", "three"), "heard two, three")
	equal(t, fmt.Sprint(w.listedThreads()[0]), "{idle two idle 2}")
	w.Must("approvals", "approve", waiting.ID)
	equal(t, parked.Output(), `did {"parked":1}`)

	next := w.beside(harness.New(t, harness.Single))
	next.restore(w.backUp(), "--key", filepath.Join(w.Home, "data/keys/master.key"))
	equal(t, fmt.Sprint(next.listedThreads()), fmt.Sprint(w.listedThreads()))
}
