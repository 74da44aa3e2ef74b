package scenarios

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const admitLoopback = "egress_private: [127.0.0.1]\n"

// pushReceiver is a caller's server for push notifications.
type pushReceiver struct {
	*httptest.Server
	t     *testing.T
	heard chan string
}

func newPushReceiver(t *testing.T, answer http.HandlerFunc) *pushReceiver {
	hook := &pushReceiver{t: t, heard: make(chan string, 100)}
	hook.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if hook.heard <- fmt.Sprint(r.URL.Path, " ", r.Header.Get("Authorization"), " ", r.Header.Get("X-A2A-Notification-Token"), " ", string(body)); answer != nil {
			answer(w, r)
		}
	}))
	t.Cleanup(hook.Close)
	return hook
}

func (h *pushReceiver) next() string {
	h.t.Helper()
	select {
	case text := <-h.heard:
		return text
	case <-time.After(harness.Patience):
		h.t.Fatal("no notification came")
		return ""
	}
}

func pushing(url, text string) *a2a.SendMessageRequest {
	req := saying("", text)
	req.Config.PushConfig = &a2a.PushConfig{URL: url, Token: "s3cret-token", Auth: &a2a.PushAuthInfo{Scheme: "Bearer", Credentials: "s3cret-credential"}}
	return req
}

func TestA2APushesOnceAcrossReplicasAndRestarts(t *testing.T) {
	w := start(t, options{mode: harness.Split, config: a2aOpen + admitLoopback, agents: map[string]string{"assistant": onA2A("", "*")}})
	w.Must("tools", "list")
	replica := func() *harness.Process {
		return harness.Spawn(t, w.Command("serve", "agent-runtime", "--nats", w.NATSURL, "--credentials", w.Credentials))
	}
	second, hook := replica(), newPushReceiver(t, nil)
	p, req := w.partner(rpc10, w.partnerToken(), "assistant"), pushing(hook.URL+"/s3cret-path", call(harness.Change, `{}`))
	p.begin(req)
	note := hook.next()
	contains(t, note, `/s3cret-path Bearer s3cret-credential s3cret-token {"task":`)
	contains(t, note, "AUTH_REQUIRED")
	w.audited("task.pushed", 1)
	p.begin(req)

	second.Kill()
	w.Crash()
	replica()
	w.Must("approvals", "approve", w.awaited().ID)
	notes := 2
	if note = hook.next(); strings.Contains(note, "TASK_STATE_WORKING") {
		note, notes = hook.next(), 3
	}
	contains(t, note, `"text":"did {}"`)
	w.audited("task.pushed", notes)
	equal(t, len(hook.heard), 0)
	equal(t, filepath.WalkDir(w.Home, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte("s3cret")) {
			return fmt.Errorf("%s holds a webhook's secret", path)
		}
		return nil
	}), nil)
}

func TestA2APushIsRetriedOnlyWhereItMayHelp(t *testing.T) {
	w := start(t, options{config: a2aOpen + admitLoopback, agents: map[string]string{"assistant": onA2A("", "*")}})
	var attempts atomic.Int32
	hook := newPushReceiver(t, func(rw http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(rw, r, "/elsewhere", http.StatusTemporaryRedirect)
		} else if attempts.Add(1) < 3 {
			rw.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	p := w.partner(rpc03, w.partnerToken(), "assistant")
	p.send(pushing(hook.URL+"/moved", "hi"))
	contains(t, hook.next(), "/moved")
	p.send(pushing(hook.URL+"/flaky", "hi"))
	for range 3 {
		note := hook.next()
		contains(t, note, "/flaky")
		contains(t, note, `"kind":"task"`)
	}
	w.audited("task.pushed", 4)
	equal(t, len(hook.heard), 0)
}

func TestA2APushEndsWithItsCredential(t *testing.T) {
	w := start(t, options{config: a2aOpen + admitLoopback, agents: map[string]string{"assistant": onA2A("", "*")}})
	w.Must("tools", "list")
	hook := newPushReceiver(t, nil)
	w.partner(rpc10, w.partnerToken(), "assistant").begin(pushing(hook.URL+"/revoked", call(harness.Change, `{}`)))
	contains(t, hook.next(), "AUTH_REQUIRED")
	w.Must("tokens", "revoke", harness.List[approval](w.Stack, "tokens", "list")[0].ID)
	w.audited("conversation.reply", 1)
	w.partner(rpc10, w.partnerToken(), "assistant").send(pushing(hook.URL+"/live", "hi"))
	contains(t, hook.next(), "/live")
	w.audited("task.pushed", 2)
}

func TestA2APushRestsWhileTheDoorIsClosed(t *testing.T) {
	w := start(t, options{config: a2aOpen + admitLoopback, agents: map[string]string{"assistant": onA2A("", "*")}})
	w.Must("tools", "list")
	hook := newPushReceiver(t, nil)
	task := w.partner(rpc10, w.partnerToken(), "assistant").begin(pushing(hook.URL, call(harness.Change, `{}`)))
	contains(t, hook.next(), "AUTH_REQUIRED")
	w.Must("doors", "close", "a2a")
	w.Must("threads", "cancel", "a2a::partner::"+task.ContextID)
	w.audited("conversation.reply", 1)
	equal(t, len(hook.heard), 0)
	w.Must("doors", "open", "a2a")
	contains(t, hook.next(), string(task.ID))
}

func TestA2APushConfigurationsAreCheckedAndBounded(t *testing.T) {
	w := start(t, options{config: a2aOpen, agents: map[string]string{"assistant": onA2A("", "*"), "strict": onA2A(`egress_deny: ["127.0.0.1"]`, "*")}})
	token, hook := w.partnerToken(), newPushReceiver(t, nil)
	refused := func(agent string, req *a2a.SendMessageRequest) {
		t.Helper()
		failsAs[a2a.SendMessageResult](t, a2a.ErrInvalidParams)(w.partner(rpc10, token, agent).SendMessage(t.Context(), req))
	}
	refused("assistant", pushing(hook.URL, "hi"))
	w.configure(a2aOpen + admitLoopback)
	w.Must("doors", "open", "a2a")
	refused("strict", pushing(hook.URL, "hi"))
	refused("assistant", pushing("no address", "hi"))
	broken := pushing(hook.URL, "hi")
	broken.Config.PushConfig.Token = "a\r\nb"
	refused("assistant", broken)
	equal(t, len(w.model.Requests())+len(hook.heard), 0)

	for _, b := range bindings() {
		p := w.partner(b, token, "assistant")
		task := p.send(saying("", "hi")).ID
		create := func(id string) (*a2a.PushConfig, error) {
			config := pushing(hook.URL, "").Config.PushConfig
			config.TaskID, config.ID = task, id
			return p.CreateTaskPushConfig(t.Context(), config)
		}
		for _, id := range []string{"a/b c", "2", "3", "4", "5", "2"} {
			_, err := create(id)
			equal(t, err, nil)
		}
		failsAs[*a2a.PushConfig](t, a2a.ErrInvalidParams)(create("6"))
		got, err := p.GetTaskPushConfig(t.Context(), &a2a.GetTaskPushConfigRequest{TaskID: task, ID: "2"})
		equal(t, err, nil)
		equal(t, got.URL+got.Auth.Credentials, hook.URL)
		for range 2 {
			equal(t, p.DeleteTaskPushConfig(t.Context(), &a2a.DeleteTaskPushConfigRequest{TaskID: task, ID: "2"}), nil)
		}
		left, err := p.ListTaskPushConfigs(t.Context(), &a2a.ListTaskPushConfigRequest{TaskID: task})
		equal(t, err, nil)
		equal(t, len(left), 4)
	}
}
