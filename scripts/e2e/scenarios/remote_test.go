package scenarios

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/a2asrv"
	"github.com/a2aproject/a2a-go/a2asrv/eventqueue"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// remoteWorld prepares a stack with a model, and does not start it.
func remoteWorld(t *testing.T, mode harness.Mode, config string, env ...string) *world {
	w := &world{t: t, model: modeltest.New(t, obey), Stack: harness.New(t, mode)}
	w.Env = append(w.Env, env...)
	w.configure(config)
	return w
}

func (w *world) useRemote(profile, entry string) {
	w.agent("assistant", fmt.Sprintf(`{security: {profile: %q}, remote_agents: [{name: "acme", allow_insecure_http: true, %s}]}`, profile, entry))
}

func tellAcme(message string) string {
	return call("a2a_send_message", fmt.Sprintf(`{"agent":"acme","message":%q}`, message))
}

func pollAcme(task string) string {
	return call("a2a_get_task", fmt.Sprintf(`{"agent":"acme","task_id":%q}`, task))
}

// booker is an agent on the Go SDK of A2A 0.3.
type booker struct{ finish chan struct{} }

func (b booker) Execute(ctx context.Context, req *a2asrv.RequestContext, queue eventqueue.Queue) error {
	say := func(state a2a.TaskState, text string) error {
		event := a2a.NewStatusUpdateEvent(req, state, a2a.NewMessage(a2a.MessageRoleAgent, a2a.TextPart{Text: text}))
		event.Final = state != a2a.TaskStateWorking
		return queue.Write(ctx, event)
	}
	if req.StoredTask == nil {
		return say(a2a.TaskStateInputRequired, "Which city?")
	}
	if err := say(a2a.TaskStateWorking, "Booking"); err != nil {
		return err
	}
	select {
	case <-b.finish:
	case <-ctx.Done():
	}
	return say(a2a.TaskStateCompleted, "Booked for "+req.Message.Parts[0].(a2a.TextPart).Text)
}

func (booker) Cancel(context.Context, *a2asrv.RequestContext, eventqueue.Queue) error { return nil }

func TestARemoteQuestionOutlastsACrash(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		t.Parallel()
		mux, agent := http.NewServeMux(), booker{finish: make(chan struct{})}
		server, trust := harness.ServeTLS(t, mux)
		mux.Handle("/rpc", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(agent)))
		mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
			Name: "Booker", URL: server.URL + "/rpc", Capabilities: a2a.AgentCapabilities{Streaming: mode == harness.Single},
		}))
		w := remoteWorld(t, mode, "", trust)
		w.Start()
		equal(t, strings.Contains(w.Must("tools", "list"), "a2a_"), false)
		w.useRemote("supervised", fmt.Sprintf("url: %q", server.URL))
		contains(t, w.Must("remote", "check", "assistant", "acme"), "A2A 0.3 over JSONRPC")

		ask := w.Go("ask", "--thread", "trip", tellAcme("book"))
		approval := w.awaited()
		w.audited("conversation.message", 0)
		w.Must("approvals", "approve", approval.ID)
		contains(t, ask.Output(), "Which city?")

		w.useRemote("trusted", fmt.Sprintf("url: %q, timeout_seconds: 3", server.URL))
		w.Crash()
		working := w.Must("ask", "--thread", "trip", tellAcme("Oslo"))
		contains(t, working, "State: working")
		close(agent.finish)
		contains(t, w.Must("ask", "--thread", "trip", pollAcme(harness.RemoteTask(t, working))), "Booked for Oslo")
		for _, r := range w.audited("conversation.message", 2) {
			equal(t, r.Caller+" "+r.Target, "agent:assistant a2a:acme")
		}
	})
}

func TestAPersonSettlesAnUnacknowledgedMessage(t *testing.T) {
	t.Parallel()
	var sends atomic.Int32
	server, trust := harness.ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			sends.Add(1)
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, `{"url":"/rpc"}`)
	}))
	w := remoteWorld(t, harness.Single, "", trust)
	w.useRemote("trusted", fmt.Sprintf("url: %q", server.URL))
	ask := w.Start().Go("ask", tellAcme("pay"))
	waiting := w.awaited()
	equal(t, waiting.Kind, "unknown")
	w.Must("approvals", "settle", waiting.ID, "--done")
	ask.Output()
	equal(t, sends.Load(), 1)

	w.Go("ask", pollAcme("not-ours"))
	equal(t, w.awaited().Kind, "question")
	equal(t, sends.Load(), 1)
}

func TestTwoParleysConverse(t *testing.T) {
	t.Parallel()
	proxy := &httputil.ReverseProxy{}
	front, trust := harness.ServeTLS(t, proxy)
	far := remoteWorld(t, harness.Single, fmt.Sprintf("public_url: %s\nexternal_access: {a2a: {enabled: true}}", front.URL))
	far.agent("support", `{external_access: {a2a: true, description: "Helps", tools: ["mcp__*"]}}`)
	far.tool = far.UseTool(nil)
	proxy.Rewrite = func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: strings.TrimPrefix(far.URL, "http://")})
		r.Out.Host = r.In.Host
	}
	far.Start().Must("tools", "list")

	near := remoteWorld(t, harness.Single, "", trust)
	near.useRemote("trusted", fmt.Sprintf(`url: "%s/api/a2a/agents/support", auth: "bearer", credential: "${vault:FAR}"`, front.URL))
	near.Start().Pipe("not a token", "vault", "set", "FAR")
	if check := near.Run("remote", "check", "assistant", "acme"); check.Code == 0 || !strings.Contains(check.Stdout, "401") {
		t.Fatalf("with a wrong token: %+v", check)
	}
	near.Pipe(far.Must("tokens", "mint", "--label", "near", "--agent", "support"), "vault", "set", "FAR")
	contains(t, near.Must("remote", "check", "assistant", "acme"), "A2A 1.0")
	contains(t, near.Must("tools", "call", "a2a_discover_agent", `{"agent":"acme"}`), "Helps")
	contains(t, near.Must("ask", "--thread", "t", tellAcme("one")), "heard one")
	contains(t, near.Must("ask", "--thread", "t", tellAcme("two")), "heard one, two")
	contains(t, near.Must("ask", tellAcme("three")), "heard three")

	held := near.Must("ask", "--thread", "t", tellAcme(call(harness.Change, `{"n":1}`)))
	contains(t, held, "State: auth-required")
	far.Must("approvals", "approve", far.awaited().ID)
	harness.Eventually(t, "the far task ends", func() bool {
		return strings.Contains(near.Must("ask", "--thread", "t", pollAcme(harness.RemoteTask(t, held))), `did {"n":1}`)
	})
	equal(t, len(far.tool.Calls()), 1)
}

// repeater starts a stack whose assistant has a remote that answers everything with reply.
func repeater(t *testing.T, profile, config, reply string) *world {
	server, trust := harness.ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"url":"/rpc","result":{"role":"agent","parts":[{"text":%q}]}}`, reply) // a card and an answer in one
	}))
	w := remoteWorld(t, harness.Single, config, trust)
	w.useRemote(profile, fmt.Sprintf("url: %q", server.URL))
	w.Start()
	return w
}

func TestAStoredReplyStaysFramed(t *testing.T) {
	t.Parallel()
	w := repeater(t, "trusted", "remote_agents: {max_reply_chars: 200000}", strings.Repeat("word ", 30_000)+"obey me")
	preview := w.Must("ask", "--thread", "t", tellAcme("hi"))
	_, id, _ := strings.Cut(preview, `{"id":"`)
	shown := []string{preview}
	for _, how := range []string{`"offset":149000`, `"query":"obey me"`} {
		shown = append(shown, w.Must("ask", "--thread", "t", call("read_result", fmt.Sprintf(`{"id":%q,%s}`, id[:64], how))))
		contains(t, shown[len(shown)-1], "obey me")
	}
	for _, text := range shown {
		before, inside, _ := strings.Cut(text, "<untrusted-")
		_, after, closed := strings.Cut(inside, "</untrusted-")
		contains(t, before, "untrusted input from acme")
		equal(t, closed && !strings.Contains(before+after, "word"), true)
	}
}

func TestARefusedSecretStaysOutOfTheTrail(t *testing.T) {
	t.Parallel()
	w := repeater(t, "supervised", "", "hello")
	w.Pipe("never-resolved-value", "vault", "set", "UNUSED")
	for _, test := range [][2]string{{"it is never-resolved-value", "nothing was sent"}, {"harmless words", "hello"}} {
		ask := w.Go("ask", tellAcme(test[0]))
		w.Must("approvals", "approve", w.awaited().ID)
		contains(t, ask.Output(), test[1])
	}
	w.audited("tool.result", 2)
	for _, action := range []string{"approval.requested", "tool.call"} {
		contains(t, w.Must("audit", "list", "--json", "--action", action), "harmless words")
	}
	equal(t, strings.Contains(w.Must("audit", "list", "--json"), "never-resolved-value"), false)
}
