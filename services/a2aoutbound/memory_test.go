package a2aoutbound_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

func TestAThreadKeepsItsContextAcrossRestarts(t *testing.T) {
	r := newRig(t)
	f := r.fake(counter())
	r.use(f.url)
	r.on("a").send("hi").is("result", "context-1")
	r.on("b").send("hi").is("result", "context-2")
	r.Stop()
	r.start()
	r.use(f.url)
	r.on("a").send("hi").is("result", "context-1")
	r.on("a").send("hi", `"new_conversation":true`).is("result", "context-4")
	r.on("a").send("hi", `"context_id":"context-1"`).is("result", "context-1")
	r.on("a").send("hi", `"context_id":"from-elsewhere"`).is("result", "from-elsewhere")
	r.on("a").send("hi").is("result", "from-elsewhere")

	r.use(r.fake(counter()).url)
	r.on("a").send("hi").is("result", "context-1")
}

func TestAnIDDoesNotReachAnotherConversationUnasked(t *testing.T) {
	r := newRig(t)
	f := r.fake(counter())
	r.use(f.url)
	r.on("mine").send("hi").is("result", "task-1", "context-1")
	r.outside().send("hi").is("result", "task-2", "context-2")

	r.outside().get("task-1").is(unsent, "did not give this thread")
	r.outside().send("hi", `"context_id":"context-1"`).is(unsent)
	r.outside().send("hi", `"context_id":"guessed"`).is(unsent)
	r.on("mine").send("hi", `"task_id":"task-2"`).is(unsent)
	other := r.on("other")
	other.get("guessed").is("question", "no thread began")
	other.get("task-1").is("question", `thread \"mine\"`)
	other.send("hi", `"context_id":"context-1"`).is("question")
	other.answer = &toolv1.Answer{Response: []byte(`{"action":"decline"}`)}
	other.get("task-1").is(unsent, "did not allow")
	equal(t, len(f.heard("/rpc")), 2)

	other.answer = &toolv1.Answer{Response: []byte(`{"action":"accept"}`)}
	other.send("hi", `"context_id":"context-1"`).is("result", "context-1")
	r.on("mine").get("task-1").is("result", "done")
	r.outside().get("task-2").is("result", "done")
}

func TestAReusedTaskIDBelongsToItsNewThread(t *testing.T) {
	r := newRig(t)
	r.use(r.fake(func(w http.ResponseWriter, _ heard) { result(w, task("1", "", "COMPLETED", "done")) }).url)
	r.outside().send("hi").is("result")
	r.on("t").send("hi").is("result")
	r.on("t").get("1").is("result", "done")
	r.outside().get("1").is(unsent)
}

func TestAQuestionThatComesLateIsAnsweredInItsTask(t *testing.T) {
	r := newRig(t)
	f := r.fake(func(w http.ResponseWriter, h heard) {
		switch {
		case h.Method == "GetTask":
			result(w, task("t", "c", "INPUT_REQUIRED", "Which?"))
		case h.Params.Message.TaskID == "t":
			result(w, task("t", "c", "COMPLETED", "", `"history":[`+message("Thanks")+`]`))
		default:
			result(w, task("t", "c", "AUTH_REQUIRED", "My owner decides"))
		}
	})
	r.use(f.url)
	r.on("t").send("hi").is("result", "State: auth-required")
	r.on("t").get("t").is("result", "Which?")
	r.on("t").send("That").is("result", "Thanks")
}

func TestAQuestionThatTheRemoteForgotIsDropped(t *testing.T) {
	r := newRig(t)
	r.use(r.fake(func(w http.ResponseWriter, h heard) {
		if h.Params.Message.TaskID != "" {
			fmt.Fprint(w, `{"error":{"code":-32001,"message":"no such task"}}`)
		} else {
			result(w, task("t", "c", "INPUT_REQUIRED", "Which?"))
		}
	}).url)
	r.on("t").send("hi").is("result", "Which?")
	r.on("t").send("That").is("error", "no such task", "will start a new task")
	r.on("t").send("hi").is("result", "Which?")
}

func TestTheToolsFollowTheConfiguration(t *testing.T) {
	r := newRig(t)
	tools := func() (listed string) {
		for _, set := range must(r.provider().ListTools(t.Context(), &toolv1.ListToolsRequest{})).GetSets() {
			for _, tool := range set.GetTools() {
				listed += fmt.Sprint(tool.GetAgents(), int(tool.GetEffect()))
			}
		}
		return listed
	}
	equal(t, tools(), "")
	r.use("https://acme.example", func(e *config.RemoteAgent, cfg *config.Config) {
		e.Description, cfg.Agents["other"] = "Books travel", config.NewAgent("other")
	})
	equal(t, tools(), "[assistant] 1[assistant] 1[assistant] 5[assistant] 1")
	r.on("t").call("a2a_list_agents", `{}`).is("result", "acme: Books travel")
	r.on("t").call("a2a_send_message", `{"agent":"https://acme.example","message":"hi"}`).is(unsent, "its remote_agents are: acme")
	r.on("t").send("hi", `"url":"https://acme.example"`).is(unsent, `no argument "url"`)
	r.use("https://acme.example", func(_ *config.RemoteAgent, cfg *config.Config) { cfg.Deployment.RemoteAgents.Enabled = false })
	equal(t, tools(), "")
	r.on("t").send("hi").is(unsent, "switched off")
}

func TestOnlyTasksAreForgotten(t *testing.T) {
	r := newRig(t)
	r.use(r.fake(counter()).url)
	for range 3 {
		r.on("t").send("hi").is("result", "context-1")
	}
	js := r.Deps[rpc.Outbound].Bus.JS
	kept, tasks := must(js.Stream(t.Context(), bus.TableStream("remote"))), must(js.Stream(t.Context(), bus.TableStream("remote_tasks")))
	equal(t, fmt.Sprint(kept.CachedInfo().State.Msgs, kept.CachedInfo().Config.MaxAge), "2 0s")
	equal(t, tasks.CachedInfo().Config.MaxAge, 90*24*time.Hour)

	must(0, tasks.Purge(t.Context()))
	r.on("t").send("hi").is("result", "context-1")
	r.on("t").get("task-1").is("question")
}
