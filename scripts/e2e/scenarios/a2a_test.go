package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	legacy "github.com/a2aproject/a2a-go/a2a"
	legacyclient "github.com/a2aproject/a2a-go/a2aclient"
	legacycard "github.com/a2aproject/a2a-go/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestA2AOpensStepByStep(t *testing.T) {
	w := start(t, options{config: "public_url: https://agents.example.com", agents: map[string]string{"assistant": `{description: "private words"}`}})
	const path = a2aPath + "assistant"
	token := w.partnerToken()
	card := func(headers ...string) string {
		return w.request(http.MethodGet, path+"/.well-known/agent-card.json", "", "", headers...)
	}
	closed := func() {
		contains(t, card(), "404 ")
		contains(t, w.a2aCall(token, "assistant", "ListTasks", "{}"), "404 ")
		contains(t, w.request(http.MethodGet, "/.well-known/oauth-protected-resource"+path, "", ""), "404 ")
	}
	w.Must("doors", "open", "a2a")
	closed()
	contains(t, w.Must("agents", "publish", "assistant", "--a2a", "--description", "public words"), "https://agents.example.com"+path)
	for _, want := range []string{"public words", `"url":"https://agents.example.com` + path, "https://agents.example.com/oauth/token", "agent:assistant", "agents:*"} {
		contains(t, card(), want)
	}
	equal(t, strings.Contains(card(), "private words"), false)
	contains(t, card("Host", "elsewhere.example"), "403 ")
	contains(t, w.a2aCall("", "assistant", "ListTasks", "{}"), `resource_metadata="https://agents.example.com/.well-known/oauth-protected-resource`+path+`"`)
	contains(t, w.request(http.MethodGet, "/.well-known/oauth-protected-resource"+path, "", ""), `"resource":"https://agents.example.com`+path+`"`)
	contains(t, w.a2aCall(token, "assistant/", "ListTasks", "{}"), `"tasks":[]`)
	w.Must("doors", "close", "a2a")
	closed()
}

func TestA2AConversesInEveryBinding(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := start(t, options{mode: mode, config: a2aOpen, agents: map[string]string{"assistant": onA2A("", "*")}})
		w.Must("tools", "list")
		token := w.partnerToken()
		for _, b := range bindings() {
			p, one := w.partner(b, token, "assistant"), saying("", "one")
			first := p.send(one)
			equal(t, gist(first), "COMPLETED heard one")
			two := saying(first.ContextID, "two")
			equal(t, gist(p.send(two)), "COMPLETED heard one, two")
			equal(t, p.send(one).ID, first.ID)
			equal(t, gist(p.send(two)), "COMPLETED heard one, two")
			contains(t, w.Must("threads", "list"), "a2a::partner::"+first.ContextID)

			got := p.await(first.ID, a2a.TaskStateCompleted)
			equal(t, got.History[0].ID+got.History[0].Parts[0].Text(), one.Message.ID+"one")
			equal(t, *got.Status.Timestamp, *first.Status.Timestamp)
			equal(t, p.stream(p.SendStreamingMessage(t.Context(), saying("", call(harness.Look, `{}`)))).until(""), "WORKING, reply did {}, now COMPLETED")

			late := saying("", "late")
			late.Message.TaskID = first.ID
			failsAs[a2a.SendMessageResult](t, a2a.ErrUnsupportedOperation)(p.SendMessage(t.Context(), late))
			failsAs[*a2a.Task](t, a2a.ErrTaskNotCancelable)(p.CancelTask(t.Context(), &a2a.CancelTaskRequest{ID: first.ID}))
			failsAs[*a2a.Task](t, a2a.ErrTaskNotFound)(p.GetTask(t.Context(), &a2a.GetTaskRequest{ID: first.ID + "0"}))
		}
		equal(t, w.audited("conversation.message", 9)[0].Caller, "a2a:partner")
		w.audited("conversation.reply", 9)
	})
}

func TestA2AServesTheClientOfVersion03(t *testing.T) {
	w := start(t, options{config: a2aOpen, agents: map[string]string{"assistant": onA2A("", "*")}})
	card, err := legacycard.DefaultResolver.Resolve(t.Context(), w.URL+a2aPath+"assistant")
	equal(t, err, nil)
	equal(t, card.SecuritySchemes["oauth"].(legacy.OAuth2SecurityScheme).Flows.AuthorizationCode.TokenURL, w.URL+"/oauth/token")
	client, err := legacyclient.NewFromCard(t.Context(), card, legacyclient.WithJSONRPCTransport(&http.Client{Transport: bearer(w.partnerToken())}))
	equal(t, err, nil)
	var last legacy.Event
	for last, err = range client.SendStreamingMessage(t.Context(), &legacy.MessageSendParams{Message: legacy.NewMessage(legacy.MessageRoleUser, legacy.TextPart{Text: "hi"})}) {
		equal(t, err, nil)
	}
	equal(t, last.(*legacy.TaskStatusUpdateEvent).Final, true)
	task, err := client.GetTask(t.Context(), &legacy.TaskQueryParams{ID: last.TaskInfo().TaskID})
	equal(t, err, nil)
	equal(t, task.Artifacts[0].Parts[0].(legacy.TextPart).Text, "heard hi")
}

func TestA2ARunsARepeatedMessageOnce(t *testing.T) {
	w := start(t, options{config: a2aOpen, agents: map[string]string{"assistant": onA2A("", "*")}})
	p := w.partner(rpc10, w.partnerToken(), "assistant")
	for _, context := range []string{"", "named"} {
		var sends sync.WaitGroup
		req, ids := saying(context, "once"), make([]a2a.TaskID, 8)
		for i := range ids {
			sends.Go(func() {
				own := *req // the client writes to a request
				if result, err := p.SendMessage(t.Context(), &own); err == nil {
					ids[i] = result.TaskInfo().TaskID
				}
			})
		}
		sends.Wait()
		for _, id := range ids {
			equal(t, id, p.send(req).ID)
		}
	}
	equal(t, len(w.model.Requests()), 2)
	w.audited("conversation.message", 2)
}

func TestA2AListsTasksInPages(t *testing.T) {
	w := start(t, options{config: a2aOpen, agents: map[string]string{"assistant": onA2A("", "*")}})
	w.Must("tools", "list")
	p := w.partner(rest10, w.partnerToken(), "assistant")
	p.send(saying("a", "1"))
	second := p.send(saying("b", "2"))
	p.send(saying("a", "3"))
	p.await(p.begin(saying("c", call(harness.Change, `{}`))).ID, a2a.TaskStateAuthRequired)
	list := func(req a2a.ListTasksRequest) (text string) {
		for req.IncludeArtifacts = true; ; {
			page, err := p.ListTasks(t.Context(), &req)
			equal(t, err, nil)
			for _, task := range page.Tasks {
				text += gist(task) + "; "
			}
			if req.PageToken, text = page.NextPageToken, text+fmt.Sprintf("of %d. ", page.TotalSize); req.PageToken == "" {
				return text
			}
		}
	}
	equal(t, list(a2a.ListTasksRequest{PageSize: 3}), "AUTH_REQUIRED; COMPLETED heard 1, 3; COMPLETED heard 2; of 4. COMPLETED heard 1; of 4. ")
	equal(t, list(a2a.ListTasksRequest{ContextID: "b"}), "COMPLETED heard 2; of 1. ")
	equal(t, list(a2a.ListTasksRequest{Status: a2a.TaskStateAuthRequired}), "AUTH_REQUIRED; of 1. ")
	equal(t, list(a2a.ListTasksRequest{Status: a2a.TaskStateRejected}), "of 0. ")
	equal(t, list(a2a.ListTasksRequest{Status: a2a.TaskStateCompleted, StatusTimestampAfter: second.Status.Timestamp}), "COMPLETED heard 1, 3; COMPLETED heard 2; of 2. ")
}

func TestA2AReadsPartsAndRefusesBadRequests(t *testing.T) {
	w := start(t, options{config: a2aOpen, agents: map[string]string{"assistant": onA2A("", "*")}, script: func(req modeltest.Request) modeltest.Reply {
		if req.Last().Text == "break" {
			return modeltest.Reply{Status: http.StatusBadRequest, Text: "internal detail"}
		}
		return modeltest.Reply{Text: fmt.Sprint(req.Last().Images, " images and ", req.Last().Text)}
	}})
	token, hook := w.partnerToken(), newPushReceiver(t, nil)
	const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
	for parts, want := range map[string]string{
		`{"data":{"n":9007199254740993}}`:                      `0 images and {\"n\":9007199254740993}`,
		`{"raw":"` + png + `","mediaType":"image/png"}`:        "1 images and [An image]",
		`{"text":"see"},{"raw":"77u/YSxi","filename":"t.csv"}`: `see\n\n[A file, named \"t.csv\"]\na,b`,
		`{"url":"` + hook.URL + `"}`:                           "not fetched",
		`{"text":"` + strings.Repeat("x", 2<<20) + `"}`:        "xxx\"}]",
		`{"text":"break"}`:                                     "could not finish",
		`{"raw":"JVBERi0=","mediaType":"application/pdf"}`:     "-32005",
		`{"raw":"//79","mediaType":"text/plain"}`:              "-32005",
		`{"text":" "}`: "the message is empty",
		`null`:         "-32602",
		``:             "-32602",
		strings.Repeat(`{"raw":"`+png+`"},`, 9) + `{"text":"many"}`: "at most 8 images",
	} {
		answer := w.a2aCall(token, "assistant", "SendMessage", messageOf("", parts))
		contains(t, answer, want)
		equal(t, strings.Contains(answer, "internal detail"), false)
	}
	equal(t, len(hook.heard), 0)

	const old = `{"jsonrpc":"2.0","id":7,"method":"message/send","params":{"message":{"messageId":"m","role":"user","parts":[{"kind":"data","data":{"n":9007199254740993}}]}}}`
	const snake = `{"message":{"message_id":"m","context_id":"a_b","role":"ROLE_USER","parts":[{"data":{"my_id":9007199254740993}}]}}`
	current := `{"jsonrpc":"2.0","id":7,"method":"SendMessage","params":` + messageOf("", `{"text":"hi"}`) + `}`
	for _, test := range []struct{ want, method, path, body, header, value string }{
		{"9007199254740993", "POST", "", old, "A2A-Version", ""},
		{`"completed"`, "POST", "", old, "A2A-Version", "0.3.0"},
		{"TASK_STATE_COMPLETED", "POST", "", current, "A2A-Version", "1.0.1"},
		{"TASK_STATE_COMPLETED", "POST", "?A2A-Version=1.0", current, "A2A-Version", ""},
		{`"id":7,"error":{"code":-32009`, "POST", "", current, "A2A-Version", "2.0"},
		{"send A2A-Version: 1.0", "POST", "", current, "A2A-Version", ""},
		{`"contextId":"a_b"`, "POST", "/message:send", snake, "A2A-Version", "1.0"},
		{`{\"my_id\":9007199254740993}`, "POST", "/message:send", snake, "A2A-Version", "1.0"},
		{"-32700", "POST", "", `{"jsonrpc":`, "A2A-Version", "1.0"},
		{"-32005", "POST", "", old, "Content-Type", "text/plain"},
		{"415 ", "POST", "/message:send", "{}", "Content-Type", "text/plain"},
		{"400 ", "POST", "/message:stream", "{}", "Accept", "text/event-stream"},
		{"no control characters", "POST", "/message:send", messageOf("a\nb", `{"text":"hi"}`), "A2A-Version", "1.0"},
		{"404 ", "GET", "/tasks/%ff.%3E", "", "A2A-Version", "1.0"},
		{"page token", "GET", "/tasks?pageToken=x", "", "A2A-Version", "1.0"},
		{"405 ", "PUT", "", "", "A2A-Version", "1.0"},
		{"413 ", "POST", "", strings.Repeat(" ", 17<<20), "Expect", "100-continue"},
	} {
		contains(t, w.request(test.method, a2aPath+"assistant"+test.path, token, test.body, test.header, test.value), test.want)
	}
}
