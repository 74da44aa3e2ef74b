package model_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	"github.com/parley-agents/parley/pkg/model"
	"github.com/parley-agents/parley/pkg/model/modeltest"
)

func TestParallelCallsGoBackWithTheirReasoning(t *testing.T) {
	eachAPI(t, func(c *conversation) {
		c.req.Reasoning = "high"
		c.add(user("Look at it."))
		reply := c.reply(twoCalls())
		calls := reply.Message.GetCalls()
		if len(calls) != 2 {
			c.Fatalf("got %v, want two calls", calls)
		}
		equal(c, "text", reply.Message.GetText(), twoCalls().Text)
		equal(c, "streamed text", c.streamed.String(), twoCalls().Text)
		equal(c, "arguments", string(calls[0].GetArguments()), bigNumber)
		equal(c, "no arguments", string(calls[1].GetArguments()), "{}")
		usage := &modelv1.Usage{InputTokens: int64(c.fake.Requests()[0].Tokens), OutputTokens: modeltest.OutputTokens,
			ReasoningTokens: modeltest.ReasoningTokens, CacheReadTokens: modeltest.CachedTokens}
		if !proto.Equal(reply.Usage, usage) {
			c.Errorf("usage: got %v, want %v", reply.Usage, usage)
		}

		failed := result(calls[1], "disk full")
		failed.IsError = true
		c.add(failed, result(calls[0], "found")) // in the order that they finished
		seen := c.seen()
		equal(c, "request", fmt.Sprintln(seen.System, seen.Tools, seen.Reasoning), "Be brief. [read write] high\n")
		equal(c, "reasoned", seen.Messages[1].Reasoned, true)
		equal(c, "arguments sent back", seen.Messages[1].Calls[0].Arguments, bigNumber)
		for i, want := range []string{"read found false\n", "write disk full true\n"} {
			m := seen.Messages[2+i]
			equal(c, "result", fmt.Sprintln(m.Tool, m.Text, m.IsError), want)
		}
	})
}

func TestImagesAreShownOrNoted(t *testing.T) {
	good := &modelv1.Image{MediaType: "image/jpeg", Data: []byte(png)} // mislabelled
	svg := &modelv1.Image{MediaType: "image/svg+xml", Data: []byte("<svg/>")}
	huge := &modelv1.Image{MediaType: "image/png", Data: []byte(png + strings.Repeat("x", 4<<20))}
	gif := &modelv1.Image{MediaType: "image/gif", Data: []byte("GIF89a")}
	eachAPI(t, func(c *conversation) {
		c.add(user("", good, svg, huge))
		for i, call := range c.reply(twoCalls()).Message.GetCalls() {
			r := result(call, "")
			r.Images, r.IsError = []*modelv1.Image{good}, i == 0
			c.add(r)
		}
		seen, images := c.seen(), 0
		for _, m := range seen.Messages {
			images += m.Images
		}
		equal(c, "images", images, 3)
		equal(c, "notes", strings.Count(seen.Messages[0].Text, "left out"), 2)
		c.add(user("And this?", gif))
		c.seen()
	})
}

func TestAnotherModelTakesOverInTheMiddleOfATurn(t *testing.T) {
	eachAPI(t, func(c *conversation) {
		c.add(user("Go."))
		c.step(twoCalls())
		first := c.req.Endpoint
		for _, api := range modeltest.APIs() {
			c.use(api)
			c.req.Endpoint.Name, c.req.Endpoint.Model = "fake:other", "other"
			equal(c, "another model's reasoning is sent", c.seen().Messages[1].Reasoned, false)
			c.req.Messages = c.req.Messages[:4]
		}
		c.req.Endpoint = first
		equal(c, "reasoning goes back to its own model", c.seen().Messages[1].Reasoned, true)
	})
}

func TestForeignCallIDsAreReplaced(t *testing.T) {
	eachAPI(t, func(c *conversation) {
		c.add(user("Go."))
		for _, id := range []string{"functions.read:0", "same", "same", strings.Repeat("x", 100)} {
			call := &modelv1.ToolCall{Id: id, Name: "read", Arguments: []byte("{}")}
			c.add(&modelv1.Message{Role: modelv1.Role_ROLE_ASSISTANT, Calls: []*modelv1.ToolCall{call}}, result(call, id))
		}
		equal(c, "messages", len(c.seen().Messages), 9)
	})
}

func TestSignedThinkingIsLeftOutOnceItsPrefixChanges(t *testing.T) {
	changes := map[string]func(c *conversation){
		"prompt":     func(c *conversation) { c.req.Prompt = model.NewPrompt("Be kind.", nil) },
		"compaction": func(c *conversation) { c.req.Messages[0] = user("A summary.") },
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			c := converse(t, model.Anthropic)
			c.add(user("Go."))
			c.step(twoCalls())
			change(c)
			c.step(twoCalls())
			seen := c.seen()
			equal(t, "stale thinking", seen.Messages[1].Reasoned, false)
			equal(t, "later thinking", seen.Messages[4].Reasoned, true)
		})
	}
}

func TestACallThatWasCutOffNeverLooksWhole(t *testing.T) {
	eachAPI(t, func(c *conversation) {
		c.add(user("Go."))
		for _, arguments := range []string{`{"path":"/et`, ""} {
			if c.req.Endpoint.API == model.Gemini && arguments == "" {
				continue // its calls come whole
			}
			reply := c.step(modeltest.Reply{Truncated: true, Calls: []modeltest.Call{{Name: "read", Arguments: "{}"}, {Name: "write", Arguments: arguments}}})
			equal(c, "truncated", reply.Truncated, true)
			for _, call := range reply.Message.GetCalls() {
				equal(c, call.GetName()+" looks whole", strings.HasSuffix(string(call.GetArguments()), "}"), call.GetName() == "read")
			}
		}
		equal(c, "reasoned", c.seen().Messages[1].Reasoned, true)
	})
}

// The fake judges every request.
func TestAnyHistoryIsAcceptable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	c := converse(t, model.OpenAIChat)
	for range 12 {
		c.req.Messages = nil
		for range 20 {
			switch random.IntN(8) {
			case 0, 1:
				c.use(pick(modeltest.APIs()...))
			case 2:
				c.req.Prompt = model.NewPrompt(pick("", " ", "One.", "Two."), nil)
			}
			for n := len(c.req.Messages); n == 0 || c.req.Messages[n-1].GetRole() == modelv1.Role_ROLE_ASSISTANT || random.IntN(4) == 0; n++ {
				c.add(user(pick("", " \n", "Hello", "\x00\xff")))
			}
			scripted := modeltest.Reply{Text: pick("", "\n\n", "Yes."), Truncated: random.IntN(6) == 0}
			for range random.IntN(3) {
				call := modeltest.Call{Name: pick("read", "no.such tool", ""), Arguments: pick("", "null", "[1]", `{"a":`, bigNumber)}
				scripted.Truncated = scripted.Truncated || call.Arguments == `{"a":` && c.req.Endpoint.API == model.Gemini
				scripted.Calls = append(scripted.Calls, call)
			}
			c.sameWithoutMemo()
			c.step(scripted)
		}
	}
	equal(t, "requests", c.fake.Count(), 3*240)
}

func (c *conversation) sameWithoutMemo() {
	var seen []modeltest.Request
	for _, memo := range []*model.Memo{nil, c.req.Memo} {
		c.req.Memo = memo
		seen = append(seen, c.seen())
		c.req.Messages = c.req.Messages[:len(c.req.Messages)-1]
	}
	if !reflect.DeepEqual(seen[0], seen[1]) {
		c.Fatalf("a memo changed the request from\n%v\nto\n%v", seen[0], seen[1])
	}
}

func TestFailures(t *testing.T) {
	eachAPI(t, func(c *conversation) {
		c.add(user("Go."))
		for _, test := range []struct {
			reply     modeltest.Reply
			retryable bool
			says      string
		}{
			{modeltest.Reply{Text: "Half a", Calls: twoCalls().Calls, BreakOff: true}, true, "broke off"},
			{modeltest.Reply{Text: "Half a", Refused: true}, false, "declined"},
			{modeltest.Reply{Status: 429, RetryAfter: 7 * time.Second}, true, "try again"},
			{modeltest.Reply{Status: 529, Text: "Overloaded"}, true, "Overloaded"},
			{modeltest.Reply{Status: 404}, false, "parley models use"},
			{modeltest.Reply{Status: 400, Text: "No such option"}, false, "No such option"},
			{modeltest.Reply{Status: 401, Text: "Bad key " + modeltest.Key}, false, "Bad key [secret]); set a valid one with `parley models login fake`"},
		} {
			e := c.failure(test.reply)
			contains(c, e.Error(), "fake:m ", test.says)
			equal(c, e.Error(), fmt.Sprint(e.Retryable, e.RetryAfter, e.ContextExceeded), fmt.Sprint(test.retryable, test.reply.RetryAfter, false))
		}
		c.fake.LimitContext(10)
		e := c.failure(modeltest.Reply{})
		equal(c, e.Error(), e.ContextExceeded && !e.Retryable, true)
	})
}

func TestSilenceIsRetryable(t *testing.T) {
	eachAPI(t, func(c *conversation) {
		c.add(user("Go."))
		c.client.Silence = 30 * time.Millisecond
		for _, scripted := range []modeltest.Reply{{Text: "Half", Stall: true}, {Hold: make(chan struct{})}} {
			fake := modeltest.New(c, func(modeltest.Request) modeltest.Reply { return scripted })
			c.req.Endpoint.BaseURL = fake.URL
			e := c.failure(scripted)
			contains(c, e.Error(), "sent nothing")
			equal(c, "retryable", e.Retryable, true)
		}
	})
}

func TestCancellingIsNotTheModelsFault(t *testing.T) {
	c := converse(t, model.Anthropic)
	ctx, cancel := context.WithCancel(t.Context())
	c.req.OnText = func(string) { cancel() }
	c.add(user("Go."))
	c.next <- modeltest.Reply{Text: "Half", Stall: true}
	if _, err := c.client.Generate(ctx, c.req); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the context's error", err)
	}
}
