package mcphost_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/config"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/mcpstdio"
)

func TestResultsPassWhole(t *testing.T) {
	r := newRig(t)
	r.add("s")
	r.start()
	equal(r, string(r.call("s", "echo", `{"n":9007199254740993}`).GetResult().GetJson()), `{"structuredContent":{"n":9007199254740993},"_meta":{"a":1}}`)
	r.contains(r.log("s"), "{ a banner")

	refused := r.call("s", "unknown", `{}`)
	r.ended(refused, codes.OK, "bad key none (MCP error -32602)")
	equal(r, refused.GetResult().GetIsError(), true)
	r.ended(r.call("absent", "echo", `{}`), codes.FailedPrecondition, "no longer configured")
}

func TestLargeRepliesAreReadWholeOrRefused(t *testing.T) {
	r := newRig(t)
	r.add("s")
	r.start()
	id := r.id("s")
	equal(r, len(r.call("s", "big", `{"text":"5000000"}`).text()), 5_000_000)
	r.ended(r.call("s", "big", fmt.Sprintf(`{"text":"%d"}`, mcpstdio.MaxMessage)), codes.OK, "size limit")
	equal(r, r.id("s"), id)
}

func TestDeathMidCallFailsEveryCallAndRepeatsNone(t *testing.T) {
	r := newRig(t)
	dir := r.add("s")
	r.start()
	id, waiting := r.id("s"), r.begin(t.Context(), "s", "slow")
	r.until("the call arrives", func() bool { return dir.count("slow") == 1 })
	dir.put("hold", "")
	r.ended(r.call("s", "crash", `{}`), codes.Aborted, "exited")
	r.ended(waiting(), codes.Aborted, "exited")

	// Through the restart a turn keeps the tools, and its call waits.
	r.contains(r.await("s", starting).GetError(), "exit status 9")
	equal(r, r.names("s"), "echo id")
	equal(r, r.set("s").GetStartingSince(), nil)
	next := r.begin(t.Context(), "s", "id")
	dir.remove("hold")
	if o := next(); o.err != nil || o.text() == id {
		t.Errorf("after the restart: %s", o.text())
	}
	equal(r, dir.count("write"), 1)
	equal(r, dir.count("slow"), 1)
	r.until("the exit is audited", func() bool { return len(r.stack.Audited("mcp.exit")) == 1 })
}

func TestProgressCancellationAndTimeLimit(t *testing.T) {
	r := newRig(t)
	dir := r.add("s")
	r.start()
	ctx, cancel := context.WithCancel(t.Context())
	cancelled := r.begin(ctx, "s", "slow")
	r.until("the call arrives", func() bool { return dir.count("slow") == 1 })
	cancel()
	r.ended(cancelled(), codes.Canceled, "")
	r.until("the server is told", func() bool { return dir.count("cancelled") == 1 })

	r.edit("s", func(s *config.Server) { s.CallTimeoutSeconds = 0.5 })
	r.ended(r.call("s", "slow", `{}`), codes.Aborted, `raise "callTimeoutSeconds"`)
	r.until("the server is told", func() bool { return dir.count("cancelled") == 2 })

	r.edit("s", func(s *config.Server) { s.CallTimeoutSeconds = 300 })
	dir.put("release", "")
	o := r.call("s", "slow", `{}`)
	if len(o.progress) != 1 || o.progress[0].GetMessage() != "half" || o.progress[0].GetTotal() != 2 {
		t.Errorf("progress: %v", o.progress)
	}
	equal(r, dir.count("start"), 1)
}

func TestQuestions(t *testing.T) {
	r := newRig(t)
	dir := r.add("s")
	r.start()
	r.ended(r.call("s", "ask", `{}`), codes.OK, "decline")

	ask := func() *toolv1.CallRequest {
		req := r.request("s", "ask", `{}`)
		req.Attended = true
		question := r.send(t.Context(), req).GetQuestion()
		r.contains(string(question.GetRequest()), "Sure?")
		req.Answer = &toolv1.Answer{State: question.GetState(), Response: []byte(`{"action":"accept"}`)}
		return req
	}
	r.ended(r.send(t.Context(), ask()), codes.OK, "accept")

	must(r.tools.Abandon(t.Context(), &toolv1.AbandonRequest{Call: ask()}))
	r.until("the server is told", func() bool { return dir.count("answered") == 3 && dir.count("cancelled") == 1 })

	// The tool has begun, so nothing may promise that it did not run.
	late := ask()
	r.edit("s", func(s *config.Server) { s.Disabled = true })
	r.ended(r.send(t.Context(), late), codes.Aborted, "disabled")
}

func TestAReadThatBecameAWriteIsNotRunOnTheOldWord(t *testing.T) {
	r := newRig(t)
	dir := r.add("s")
	dir.put("tools", `{"name":"crash","inputSchema":{},"annotations":{"readOnlyHint":true}}`)
	r.edit("s", func(s *config.Server) { s.IdleSeconds = 0.01 })
	r.start()
	r.await("s", sleeping)
	dir.put("tools", `{"name":"crash","inputSchema":{}}`)
	r.ended(r.call("s", "crash", `{}`), codes.FailedPrecondition, "changed")
	equal(r, dir.count("write"), 0)
}

func TestResourcesAndPrompts(t *testing.T) {
	r := newRig(t)
	r.add("plain")
	r.start()
	r.await("plain", ready)
	r.lacks(r.names(""), "mcp_")
	r.add("one", "library")
	r.add("two", "library")
	r.edit("two", func(s *config.Server) { s.IdleSeconds = 0.01 })
	r.await("one", ready)
	r.await("two", sleeping)
	r.contains(r.names(""), "mcp_list_resources mcp_read_resource mcp_list_prompts mcp_get_prompt")

	for _, c := range []struct{ tool, arguments, want string }{
		{"mcp_list_resources", `{}`, `{"server":"two","resources":[{"uri":"doc://shared"},{"uri":"doc://two"}],"resourceTemplates":[{`},
		{"mcp_list_prompts", `{"server":"one"}`, `[{"server":"one","prompts":[{"name":"shared"},{"name":"one"}]}]`},
		{"mcp_read_resource", `{"uri":"doc://two"}`, "read from two"},
		{"mcp_read_resource", `{"uri":"item://one/7"}`, "read from one"},
		{"mcp_read_resource", `{"uri":"doc://shared","server":"two"}`, "read from two"},
		{"mcp_get_prompt", `{"name":"two","arguments":{"a":"b"}}`, "user:\n" + `two{"a":"b"}`},
		{"mcp_read_resource", `{"uri":"doc://shared"}`, `!name one in "server": one, two`},
		{"mcp_get_prompt", `{"name":"shared"}`, "!ambiguous"},
		{"mcp_read_resource", `{"uri":"other://x"}`, "!no server lists"},
		{"mcp_list_prompts", `{"server":"plain"}`, "!these do: one, two"},
		{"mcp_read_resource", `{}`, `!"uri" is required`},
		{"mcp_get_prompt", `{"name":7}`, "!do not fit"},
	} {
		want, isError := strings.CutPrefix(c.want, "!")
		o := r.call("", c.tool, c.arguments)
		r.ended(o, codes.OK, want)
		equal(r, o.GetResult().GetIsError(), isError)
	}
}

func TestAStuckServerDoesNotHoldUpTheOthersResources(t *testing.T) {
	r := newRig(t)
	r.add("well", "library")
	stuck := r.add("stuck", "library")
	r.start()
	r.await("well", ready)
	r.await("stuck", ready)
	stuck.put("hold", "")
	r.call("stuck", "crash", `{}`)
	r.await("stuck", starting)
	r.contains(r.call("", "mcp_list_resources", `{}`).text(), "doc://well", "wait longer")
}
