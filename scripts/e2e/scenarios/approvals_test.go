package scenarios

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestAnApprovalWaitsThroughACrashAndIsUsedOnce(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := start(t, options{mode: mode})
		const arguments = `{"n":9007199254740993}`
		ask := w.Go("ask", "--thread", "t", call(harness.Change, arguments)+call(harness.Look, `{}`))
		harness.Eventually(t, "ask names the approval", func() bool { return strings.Contains(ask.Stderr.String(), "approvals approve") })
		before := w.awaited()
		contains(t, ask.Stderr.String(), before.ID)
		contains(t, string(before.Arguments), "9007199254740993")
		queued := w.Go("ask", "--thread", "t", "and then")
		harness.Eventually(t, "the second message is stored", func() bool { return strings.Contains(w.Must("threads", "show", "t"), "[queued]") })

		w.Crash()
		equal(t, w.awaited().ID, before.ID)
		w.Must("approvals", "approve", before.ID)
		equal(t, ask.Output(), "did "+arguments+" | did {}")
		equal(t, fmt.Sprint(w.tool.Calls()), "[{look {}} {change "+arguments+"}]")
		w.fails("no longer waits", "approvals", "approve", before.ID)
		contains(t, queued.Output(), ", and then")

		again := w.Go("ask", call(harness.Change, arguments))
		w.Must("approvals", "reject", w.awaited().ID, "--reason", "not on Fridays")
		contains(t, again.Output(), "not on Fridays")
		equal(t, len(w.tool.Calls()), 2)
	})
}

// asks reports whether a message needs an approval, which it then refuses.
func (w *world) asks(args ...string) bool {
	w.t.Helper()
	ask := w.Go(append([]string{"ask"}, args...)...)
	harness.Eventually(w.t, "the turn ends or waits", func() bool {
		return ask.Stdout.String() != "" || strings.Contains(ask.Stderr.String(), "approvals approve")
	})
	if ask.Stdout.String() == "" {
		w.Must("approvals", "reject", w.awaited().ID)
	}
	return !strings.HasPrefix(ask.Output(), "did ")
}

// remember approves a message's call with flags, and returns the saved rule's id.
func (w *world) remember(message string, flags ...string) string {
	w.t.Helper()
	ask := w.Go("ask", "--thread", "home", message)
	w.Must(append([]string{"approvals", "approve", w.awaited().ID}, flags...)...)
	contains(w.t, ask.Output(), "did ")
	return harness.List[approval](w.Stack, "approvals", "rules")[0].ID
}

func TestSavedRules(t *testing.T) {
	w := start(t, options{agents: map[string]string{"other": `{}`}})
	change, shell := call(harness.Change, `{"path":"a"}`), func(command string) string {
		return call(harness.Shell, fmt.Sprintf(`{"command":%q}`, command))
	}
	for _, test := range []struct {
		message          string
		flags            []string
		covered, exposed []string
	}{
		{change, []string{"--always"}, []string{call(harness.Change, `{"path":"b"}`)}, []string{shell("ls")}},
		{change, []string{"--always"}, []string{change}, []string{"--agent=other", change}},
		{change, []string{"--thread"}, []string{"--thread=home", change}, []string{change}},
		{change, []string{"--server"}, []string{shell("ls")}, []string{"--agent=other", change}},
		{change, []string{"--arg=path"}, []string{call(harness.Change, `{"x":1,"path":"\u0061"}`)}, []string{call(harness.Change, `{"path":"a","Path":"b"}`)}},
		{call(harness.Change, `{"url":"https://a.example/1"}`), []string{"--host"},
			[]string{call(harness.Change, `{"url":"https://A.example/2"}`)}, []string{call(harness.Change, `{"url":"https://a.example@b.example/"}`)}},
		{shell("go test ./a"), []string{"--prefix=go test"}, []string{shell("go test ./b 2>&1")}, []string{shell("go test; rm x")}},
	} {
		rule := w.remember(test.message, test.flags...)
		if w.asks(test.covered...) || !w.asks(test.exposed...) {
			t.Fatalf("a rule saved with %v should cover %q and not %q", test.flags, test.covered, test.exposed)
		}
		w.Must("approvals", "forget", rule)
	}

	ask := w.Go("ask", change)
	w.fails(`no argument "nope"`, "approvals", "approve", w.awaited().ID, "--arg=nope")
	w.Must("approvals", "approve", w.awaited().ID, "--ttl=1ms")
	contains(t, ask.Output(), "did ")
	equal(t, w.asks(change), true)
}

func TestARuleForAPersonDoesNotCoverAPeer(t *testing.T) {
	w := start(t, options{agents: map[string]string{"boss": `{}`}})
	w.remember(call(harness.Change, `{}`), "--always")
	ask := w.Go("ask", "--agent", "boss", talk("assistant", call(harness.Change, `{}`)))
	waiting := w.awaited()
	equal(t, waiting.Caller+" "+waiting.Agent, "agent:boss assistant")
	w.Must("approvals", "approve", waiting.ID)
	equal(t, ask.Output(), "did {}")
}

func TestAnApprovalIsJudgedAgainWhenItStarts(t *testing.T) {
	w := start(t, options{})
	ask := w.Go("ask", call(harness.Change, `{}`))
	id := w.awaited().ID
	w.agent("assistant", `{disabled_tools: ["*_change"]}`)
	w.Must("approvals", "approve", id)
	contains(t, ask.Output(), "no tool named")

	w.agent("assistant", `{}`)
	ask = w.Go("ask", call(harness.Change, `{}`))
	id = w.awaited().ID
	elsewhere := w.UseTool(nil)
	w.Must("tools", "list")
	w.Must("approvals", "approve", id)
	contains(t, ask.Output(), "its server's entry")
	equal(t, len(elsewhere.Calls()), 0)
	equal(t, len(w.tool.Calls()), 0)
}

func TestAnApprovalExpires(t *testing.T) {
	w := start(t, options{config: "approvals: {expire_hours: 0.0001}"})
	contains(t, w.Must("ask", call(harness.Change, `{}`)), "expired")
	equal(t, len(w.tool.Calls())+len(w.inbox()), 0)
	equal(t, w.audited("approval.decided", 1)[0].Outcome, "expired")
}

func TestAnUnknownOutcomeWaitsForAPerson(t *testing.T) {
	var dies atomic.Bool
	w := start(t, options{
		agents: map[string]string{"assistant": `{security: {profile: "trusted"}}`},
		answer: func(w http.ResponseWriter, _ *http.Request, _ harness.ToolCall) {
			if dies.Swap(false) {
				w.WriteHeader(http.StatusGone)
			}
			fmt.Fprint(w, "ran")
		},
	})
	for flag, want := range map[string]struct {
		says  string
		calls int
	}{"--retry": {"ran", 2}, "--done": {"took effect", 1}, "--failed": {"marked it as failed", 1}} {
		dies.Store(true)
		before, ask := len(w.tool.Calls()), w.Go("ask", call(harness.Change, `{}`))
		waiting := w.awaited()
		equal(t, waiting.Kind, "unknown")
		w.fails("approvals settle", "approvals", "approve", waiting.ID)
		w.Must("approvals", "settle", waiting.ID, flag)
		contains(t, ask.Output(), want.says)
		equal(t, len(w.tool.Calls())-before, want.calls)
	}
}

func TestCancellingReachesTheRunningTool(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		entered, left := make(chan struct{}), make(chan struct{})
		w := start(t, options{
			mode: mode, agents: map[string]string{"helper": `{security: {profile: "trusted"}}`},
			answer: func(_ http.ResponseWriter, r *http.Request, _ harness.ToolCall) {
				entered <- struct{}{}
				<-r.Context().Done()
				left <- struct{}{}
			},
		})
		for _, message := range []string{call(harness.Look, `{}`), talk("helper", call(harness.Change, `{}`))} {
			ask := w.Go("ask", "--thread", "t", message)
			<-entered
			w.Must("threads", "cancel", "t")
			<-left
			contains(t, ask.Wait().Stderr, "cancelled")
		}

		ask := w.Go("ask", "--thread", "t", call(harness.Change, `{}`))
		w.awaited()
		ask.Signal(syscall.SIGINT)
		contains(t, ask.Wait().Stderr, "Cancelled")
		// The strict model refuses a history in which a call has no result.
		contains(t, w.Must("ask", "--thread", "t", "still there?"), "still there?")
		equal(t, len(w.inbox()), 0)
		equal(t, len(w.tool.Calls()), 2)
	})
}

func TestTheWebhookIsSignedAndTriedAgain(t *testing.T) {
	var attempts atomic.Int32
	bodies := make(chan string, 1)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, []byte("hush-hush"))
		fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), body)
		if got := r.Header.Get("Webhook-Signature"); got != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
			t.Errorf("the signature %q is wrong", got)
		}
		if attempts.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		bodies <- string(body)
	}))
	t.Cleanup(hook.Close)
	w := start(t, options{config: fmt.Sprintf(`approvals: {webhook: {url: %q, secret: "${vault:HOOK}"}}`, hook.URL)})
	w.Pipe("hush-hush", "vault", "set", "HOOK")
	w.Go("ask", call(harness.Change, `{"private":"words"}`))
	body := <-bodies
	contains(t, body, w.awaited().ID)
	equal(t, strings.Contains(body, "private"), false)
}
