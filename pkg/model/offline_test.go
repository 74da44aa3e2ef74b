package model_test

import (
	"fmt"
	"testing"

	"github.com/parley-agents/parley/pkg/model"
	"github.com/parley-agents/parley/pkg/model/modeltest"
)

func TestOffline(t *testing.T) {
	c := converse(t, model.Offline)
	c.add(user("What is in {braces}?\nhello {world}"))
	contains(t, c.reply(modeltest.Reply{}).Message.GetText(), "not a language model", "parley models login PROVIDER")

	c.add(user("Please:\r\n  read " + bigNumber + "\r\nwrite {oops\nunknown{}"))
	var calls string
	for _, call := range c.step(modeltest.Reply{}).Message.GetCalls() {
		calls += fmt.Sprintf("%s %s|", call.GetName(), call.GetArguments())
	}
	equal(t, "calls", calls, "read "+bigNumber+"|write {oops|unknown {}|")

	c.req.Messages[len(c.req.Messages)-1].IsError = true
	reply := c.reply(modeltest.Reply{})
	equal(t, "reply", reply.Message.GetText(), "read: result of read\n\nwrite: result of write\n\nunknown failed: result of unknown")
	equal(t, "streamed", c.streamed.String(), reply.Message.GetText())

	c.use(model.Anthropic)
	c.add(user("Now with a key."))
	equal(t, "messages", len(c.seen().Messages), 9)
}
