package scenarios

import (
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const (
	a2aOpen = "external_access: {a2a: {enabled: true}, rate_limit: {per_minute: 0}}\n"
	a2aPath = "/api/a2a/agents/"
)

func onA2A(extra string, tools ...string) string {
	return strings.Replace(published(extra, tools...), "mcp: true", "a2a: true", 1)
}

// binding is one of the ways in which a card says that its agent can be called.
type binding string

const (
	rpc10  binding = "1.0 over JSON-RPC"
	rest10 binding = "1.0 over HTTP+JSON"
	rpc03  binding = "0.3 over JSON-RPC"
)

func bindings() []binding { return []binding{rpc10, rest10, rpc03} }

// partner is a2a-go's client, made from an agent's card.
type partner struct {
	*a2aclient.Client
	t *testing.T
}

func (w *world) partner(b binding, token, agent string) partner {
	w.t.Helper()
	card, err := agentcard.DefaultResolver.Resolve(w.t.Context(), w.URL+a2aPath+agent)
	equal(w.t, err, nil)
	web := &http.Client{Transport: bearer(token)}
	client, err := a2aclient.NewFromCard(w.t.Context(), card, a2aclient.WithDefaultsDisabled(), map[binding]a2aclient.FactoryOption{
		rpc10: a2aclient.WithJSONRPCTransport(web), rest10: a2aclient.WithRESTTransport(web),
		rpc03: a2av0.WithJSONRPCTransport(a2av0.JSONRPCTransportConfig{Client: web}),
	}[b])
	equal(w.t, err, nil)
	return partner{client, w.t}
}

func (w *world) partnerToken() string {
	return w.Must("tokens", "mint", "--label", "partner", "--all-agents")
}

func saying(context, text string) *a2a.SendMessageRequest {
	message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text))
	message.ContextID = context
	return &a2a.SendMessageRequest{Message: message, Config: &a2a.SendMessageConfig{}}
}

func (p partner) send(req *a2a.SendMessageRequest) *a2a.Task {
	p.t.Helper()
	result, err := p.SendMessage(p.t.Context(), req)
	equal(p.t, err, nil)
	return result.(*a2a.Task)
}

// begin sends without waiting for the reply.
func (p partner) begin(req *a2a.SendMessageRequest) *a2a.Task {
	p.t.Helper()
	req.Config.ReturnImmediately = true
	return p.send(req)
}

// await returns the task once it is in a state.
func (p partner) await(id a2a.TaskID, state a2a.TaskState) (task *a2a.Task) {
	p.t.Helper()
	harness.Eventually(p.t, "the task is "+string(state), func() bool {
		var err error
		task, err = p.GetTask(p.t.Context(), &a2a.GetTaskRequest{ID: id})
		return err == nil && task.Status.State == state
	})
	return task
}

// gist is an event's state and its reply, as far as it has them.
func gist(event a2a.Event) string {
	state := func(status a2a.TaskStatus) string { return strings.TrimPrefix(string(status.State), "TASK_STATE_") }
	switch e := event.(type) {
	case *a2a.Task:
		text := state(e.Status)
		for _, artifact := range e.Artifacts {
			text += " " + artifact.Parts[0].Text()
		}
		return text
	case *a2a.TaskStatusUpdateEvent:
		return "now " + state(e.Status)
	case *a2a.TaskArtifactUpdateEvent:
		return "reply " + e.Artifact.Parts[0].Text()
	}
	return fmt.Sprint(event)
}

// taskStream is a stream that a test reads one event at a time.
type taskStream struct {
	next func() (a2a.Event, error, bool)
}

func (p partner) stream(events iter.Seq2[a2a.Event, error]) taskStream {
	next, stop := iter.Pull2(events)
	p.t.Cleanup(stop)
	return taskStream{next}
}

// until returns the gists up to the first that holds want, or to the stream's end.
func (s taskStream) until(want string) string {
	var gists []string
	for {
		event, err, more := s.next()
		if err != nil {
			gists = append(gists, err.Error())
		} else if more {
			gists = append(gists, gist(event))
		}
		if !more || want != "" && strings.Contains(gists[len(gists)-1], want) {
			return strings.Join(gists, ", ")
		}
	}
}

func failsAs[T any](t *testing.T, want error) func(T, error) {
	return func(_ T, err error) {
		t.Helper()
		if !errors.Is(err, want) {
			t.Fatalf("got the error %v, want %v", err, want)
		}
	}
}

// a2aCall posts one JSON-RPC call of A2A 1.0.
func (w *world) a2aCall(token, agent, method, params string) string {
	w.t.Helper()
	return w.request(http.MethodPost, a2aPath+agent, token, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params), "A2A-Version", "1.0")
}

func messageOf(context, parts string) string {
	return fmt.Sprintf(`{"message":{"messageId":%q,"contextId":%q,"role":"ROLE_USER","parts":[%s]}}`, "m", context, parts)
}
