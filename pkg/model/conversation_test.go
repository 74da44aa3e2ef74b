package model_test

import (
	"errors"
	"strings"
	"testing"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	"github.com/parley-agents/parley/pkg/model"
	"github.com/parley-agents/parley/pkg/model/modeltest"
)

const (
	bigNumber = `{"id":9007199254740993,"note":"é \"𝄞\""}`
	png       = "\x89PNG\r\n\x1a\n rest"
)

// conversation is a thread with a strict fake, whose next reply the test sets.
type conversation struct {
	*testing.T
	fake     *modeltest.Server
	client   *model.Client
	next     chan modeltest.Reply
	req      model.Request
	streamed strings.Builder
}

func converse(t *testing.T, api string) *conversation {
	c := &conversation{T: t, client: model.NewClient(), next: make(chan modeltest.Reply, 1)}
	t.Cleanup(c.client.Close)
	c.fake = modeltest.New(t, func(modeltest.Request) modeltest.Reply { return <-c.next })
	c.req.Prompt = model.NewPrompt("Be brief.", []*modelv1.Tool{{Name: "read", Schema: []byte(`{"type":"object"}`)}, {Name: "write"}})
	c.req.OnText = func(text string) { c.streamed.WriteString(text) }
	c.req.Memo = &model.Memo{}
	c.use(api)
	return c
}

func eachAPI(t *testing.T, test func(c *conversation)) {
	for _, api := range modeltest.APIs() {
		t.Run(api, func(t *testing.T) { test(converse(t, api)) })
	}
}

func (c *conversation) use(api string) {
	c.req.Endpoint = model.Endpoint{Name: "fake:m", API: api, BaseURL: c.fake.URL, Key: modeltest.Key, Model: "m"}
}

func (c *conversation) add(messages ...*modelv1.Message) {
	c.req.Messages = append(c.req.Messages, messages...)
}

func user(text string, images ...*modelv1.Image) *modelv1.Message {
	return &modelv1.Message{Role: modelv1.Role_ROLE_USER, Text: text, Images: images}
}

func result(call *modelv1.ToolCall, text string) *modelv1.Message {
	return &modelv1.Message{Role: modelv1.Role_ROLE_TOOL, CallId: call.GetId(), Tool: call.GetName(), Text: text}
}

func (c *conversation) generate(scripted modeltest.Reply) (model.Reply, error) {
	select {
	case <-c.next: // the last request never reached the script
	default:
	}
	c.next <- scripted
	c.streamed.Reset()
	return c.client.Generate(c.Context(), c.req)
}

// reply has the model answer, and adds that to the history.
func (c *conversation) reply(scripted modeltest.Reply) model.Reply {
	c.Helper()
	reply, err := c.generate(scripted)
	if err != nil {
		c.Fatal(err)
	}
	c.add(reply.Message)
	return reply
}

// step has the model make calls, and answers each.
func (c *conversation) step(scripted modeltest.Reply) model.Reply {
	c.Helper()
	reply := c.reply(scripted)
	for _, call := range reply.Message.GetCalls() {
		c.add(result(call, "result of "+call.GetName()))
	}
	return reply
}

func (c *conversation) failure(scripted modeltest.Reply) *model.Error {
	c.Helper()
	_, err := c.generate(scripted)
	return modelError(c.T, err)
}

// seen has the model answer, and returns the request as it saw it.
func (c *conversation) seen() modeltest.Request {
	c.Helper()
	c.reply(modeltest.Reply{Text: "Done."})
	requests := c.fake.Requests()
	return requests[len(requests)-1]
}

func twoCalls() modeltest.Reply {
	return modeltest.Reply{Text: "Let me look, s'il vous plaît.", Calls: []modeltest.Call{{Name: "read", Arguments: bigNumber}, {Name: "write"}}}
}

func modelError(t *testing.T, err error) *model.Error {
	t.Helper()
	e, ok := errors.AsType[*model.Error](err)
	if !ok {
		t.Fatalf("got %v, want a *model.Error", err)
	}
	return e
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %s", part, text)
		}
	}
}
