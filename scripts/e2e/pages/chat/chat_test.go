package chat

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestATurnWaitsForItsApprovalThroughARestart(t *testing.T) {
	t.Parallel()
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := start(t, mode)
		first := w.chat(w.admin, "assistant", change(`{"id":`+bigNumber+`}`))
		card := first.card()
		w.admin.Get("/approvals").Want(http.StatusOK, "assistant wants to call "+harness.Change, "Asked by admin", `"id": `+bigNumber)

		harness.Eventually(t, "the turn is parked", func() bool { return strings.Contains(w.admin.Get(first.path).Text(), "Wait for a person") })
		if mode == harness.Single {
			w.Crash()
		} else {
			for _, name := range []string{rpc.Runtime, rpc.Registry, rpc.Dashboard} {
				w.Processes[name].Kill()
				w.Launch(name)
			}
		}
		harness.Eventually(t, "the thread is back", func() bool { return strings.Contains(w.admin.Get(first.path).Text(), "Approve") })
		reloaded := w.open(w.admin, first.path)
		equal(t, reloaded.card(), card)
		decide(w.admin, card, "approve", nil).Want(http.StatusNoContent)
		reloaded.replied(bigNumber)

		page := w.admin.Get(first.path).Want(http.StatusOK, "Model", "Wait for a person", `did {"id":`+bigNumber+"}")
		equal(t, strings.Count(page.Body, "<rect "), 4)
		equal(t, len(w.tool.Calls()), 1)
		w.admin.Get("/approvals/history").Want(http.StatusOK, "Approved by admin", bigNumber)
	})
}

func TestAReplyStreamsToEveryTabUntilItIsStopped(t *testing.T) {
	t.Parallel()
	w := start(t, harness.Single)
	first := w.chat(w.admin, "assistant", "hello")
	first.replied("Heard: hello")
	second := w.open(w.admin, first.path)
	second.say("from the second tab").replied("Heard: from the second tab")

	first.say("stall **here**")
	for _, b := range []*tab{first, second} {
		b.events.Until("swap", "Heard: stall <strong>here</strong>")
	}
	first.say("next")
	second.events.Until("swap", "Queued")
	w.admin.Submit(first.path+"/stop", nil).Want(http.StatusNoContent)
	first.replied("Stopped.")
	second.replied("Stopped.")
	first.say("again").replied("Heard: again")
}

func TestAReloadDuringAReplyShowsItFromItsStart(t *testing.T) {
	t.Parallel()
	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for text := "Opening words"; http.NewResponseController(w).Flush() == nil && r.Context().Err() == nil; text = " and more" {
			fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":{\"content\":%q}}]}\n\n", text)
			time.Sleep(50 * time.Millisecond)
		}
	}))
	t.Cleanup(endless.Close)
	w := &world{t: t, Stack: harness.New(t, harness.Single)}
	w.Write("config.yaml", fmt.Sprintf("models: {default: 'slow:m', providers: {slow: {api: openai-chat, base_url: %q}}}", endless.URL))
	admin := dashboardtest.Admin(t, w.Start())
	first := w.chat(admin, "assistant", "go on")
	first.events.Until("swap", "Opening words")
	w.open(admin, first.path).events.Until("swap", "<p>Opening words and more")
	admin.Submit(first.path+"/stop", nil).Want(http.StatusNoContent)
}

func TestAMessageSentTwiceIsOneTurn(t *testing.T) {
	t.Parallel()
	w := start(t, harness.Single)
	b := w.open(w.admin, "/chat")
	b.form.Set("text", "once")
	var clicks sync.WaitGroup
	for range 8 {
		clicks.Go(func() { w.admin.Submit("/chat/send", b.form) })
	}
	clicks.Wait()
	b.replied("Heard: once")
	w.admin.Post("/chat/send", b.form).Want(http.StatusSeeOther)

	// The same form with other words is another message.
	b.say("edited").replied("Heard: edited")
	equal(t, strings.Count(w.admin.Get(b.path).Body, `class="bubble"`), 2)
	equal(t, w.model.Count(), 2)
	b.form.Set("text", " \r\n")
	w.admin.Submit("/chat/send", b.form).Want(http.StatusBadRequest, "empty")
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile = `<script>alert(1)</script><img src=x onerror=alert(1)> ![p](http://images.invalid/p.png) [l](javascript:alert(1)) </pre><b hx-post=/x>`
	w := start(t, harness.Single)
	b := w.chat(w.admin, "assistant", hostile)
	shown := b.replied("&lt;script&gt;")
	card := b.say(change(fmt.Sprintf(`{%q:"\u202eabc"}`, hostile)) + "\n" + change("{\"note\":\"a\u202eb\"}")).card()
	harness.Eventually(t, "both wait", func() bool { return strings.Count(w.admin.Get("/approvals").Body, `class="wait `) == 2 })
	shown += w.admin.Get("/approvals").Want(http.StatusOK, "<script>alert(1)</script>", "U+202E").Body + w.admin.Get(b.path).Body
	decide(w.admin, card, "reject", map[string][]string{"reason": {hostile}}).Want(http.StatusNoContent)
	decide(w.admin, cardAddress.FindStringSubmatch(w.admin.Get("/approvals").Body)[1], "approve", nil).Want(http.StatusNoContent)
	shown += b.replied("The tool said")
	shown += b.say(harness.Look + fmt.Sprintf(` {"a":%q}`, hostile)).replied("&lt;script&gt;")
	for _, path := range []string{b.path, card, "/approvals/history", "/chat?q=%22%3E%3Cimg+src%3Dx%3E"} {
		shown += w.admin.Get(path).Want(http.StatusOK).Body
	}
	for _, markup := range []string{"<script>", "<img", `href="javascript`, "<b ", "\u202e"} {
		if strings.Contains(shown, markup) {
			t.Errorf("a page holds %q", markup)
		}
	}
}

func TestALongThreadIsReadFromItsEnd(t *testing.T) {
	t.Parallel()
	w := start(t, harness.Single)
	b := w.open(w.admin, "/chat")
	for i := range 70 {
		b.say(fmt.Sprintf("message-%02d.", i))
	}
	b.say("long " + strings.Repeat("é", 5000) + " the end").replied("the end")

	seen, earlier := "", regexp.MustCompile(`hx-get="([^"]+)"`)
	for path := []string{"", b.path}; path != nil; {
		page := w.admin.Get(path[1]).Want(http.StatusOK)
		if turns := strings.Count(page.Body, `class="bubble"`); turns > 15 {
			t.Fatalf("a page has %d turns", turns)
		}
		seen, path = strings.Join(regexp.MustCompile(`Heard: message-\d+`).FindAllString(page.Body, -1), "")+seen, earlier.FindStringSubmatch(page.Body)
	}
	var want strings.Builder
	for i := range 70 {
		fmt.Fprintf(&want, "Heard: message-%02d", i)
	}
	equal(t, seen, want.String())

	page := w.admin.Get(b.path)
	equal(t, strings.Count(page.Body, "the end"), 1) // the reply's
	whole := regexp.MustCompile(`href="([^"]+)">Show it whole`).FindStringSubmatch(page.Body)[1]
	equal(t, strings.Count(w.admin.Get(whole).Body, "the end"), 2)
	w.admin.Get(b.path + "/turns/999999").Want(http.StatusNotFound)
}

func TestThreadsArePagedSearchedAndCounted(t *testing.T) {
	t.Parallel()
	w := start(t, harness.Single)
	for i := range 7 {
		w.chat(w.admin, []string{"assistant", "support"}[i%2], fmt.Sprintf("Topic  %d\nof the day", i)).replied("Heard")
	}
	w.Must("ask", "--thread", "From-Terminal", "hi")
	runtime := runtimev1.NewRuntimeServiceClient(w.Dial())
	titles := func(req *runtimev1.ListThreadsRequest) (found string) {
		for req.Limit = 3; ; found += "|" {
			page, err := runtime.ListThreads(t.Context(), req)
			equal(t, err, nil)
			for _, thread := range page.GetThreads() {
				found += strings.TrimSuffix(strings.TrimPrefix(thread.GetTitle(), "Topic "), " of the day")
			}
			if req.PageToken = page.GetNextPageToken(); req.PageToken == "" {
				return found
			}
		}
	}
	equal(t, titles(&runtimev1.ListThreadsRequest{}), "hi65|432|10")
	equal(t, titles(&runtimev1.ListThreadsRequest{Agent: "support"}), "531")
	equal(t, titles(&runtimev1.ListThreadsRequest{Principal: "user:owner"}), "hi")
	equal(t, titles(&runtimev1.ListThreadsRequest{Search: "from-term"}), "hi")
	w.admin.Get("/chat?q=TOPIC+4").Want(http.StatusOK, "Topic 4").Lacks("Topic 5")
	w.admin.Get("/chat").Lacks("owner")
	w.admin.Get("/chat?whose=all").Want(http.StatusOK, "hi assistant · owner")
	w.admin.Get("/chat?page=zz").Want(http.StatusBadRequest)

	usage, err := runtime.ListUsage(t.Context(), &runtimev1.ListUsageRequest{Agent: "support"})
	equal(t, err, nil)
	var calls, tokens int64
	for _, row := range usage.GetRows() { // two, at midnight
		calls, tokens = calls+int64(row.GetModelCalls()), tokens+row.GetUsage().GetOutputTokens()
	}
	equal(t, fmt.Sprint(calls, tokens), fmt.Sprint(3, 3*modeltest.OutputTokens))
}
