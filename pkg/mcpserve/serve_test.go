package mcpserve_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-agents/parley/pkg/builtin"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/mcpserve"
	"github.com/parley-agents/parley/pkg/mcpstdio"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/workspace"
)

// rig is a server with two tools: echo returns its arguments, and wait lasts until it is ended.
type rig struct {
	*testing.T
	in    *io.PipeWriter
	out   *io.PipeReader
	lines *mcpstdio.Reader
	// waits hears "began" and then "ended" of each wait.
	waits  chan string
	served chan error
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, waits: make(chan string, 8), served: make(chan error, 1)}
	echo := func(_ context.Context, _ *workspace.Workspace, arguments []byte) *toolv1.Result {
		return toolresult.Text(string(arguments))
	}
	wait := func(ctx context.Context, _ *workspace.Workspace, _ []byte) *toolv1.Result {
		r.waits <- "began"
		<-ctx.Done()
		r.waits <- "ended"
		return toolresult.Errorf("%v", context.Cause(ctx))
	}
	server := &mcpserve.Server{Version: "1", Workspace: &workspace.Workspace{Dir: "/w"}, Tools: []builtin.Tool{
		{Name: "echo", Schema: "{\"type\":\n\"object\"}", Effect: toolv1.Effect_EFFECT_READ, Run: echo},
		{Name: "wait", Schema: `{"type":"object"}`, Effect: toolv1.Effect_EFFECT_SHELL, Run: wait},
	}}
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	r.in, r.out, r.lines = toServer, fromServer, mcpstdio.NewReader(fromServer, 1<<20)
	go func() { r.served <- server.Serve(t.Context(), in, out) }()
	t.Cleanup(func() { in.Close(); out.Close() })
	return r
}

func (r *rig) send(text string) { _, _ = io.WriteString(r.in, text+"\n") }

func (r *rig) expect(parts ...string) {
	r.Helper()
	got, err := r.lines.Read()
	for _, part := range parts {
		if !bytes.Contains(got, []byte(part)) {
			r.Errorf("want %s in %s (%v)", part, got, err)
		}
	}
}

func call(id, tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, arguments)
}

func stateless(method, revision, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s"_meta":{"io.modelcontextprotocol/protocolVersion":%q,`+
		`"io.modelcontextprotocol/clientCapabilities":{}}}}`, method, params, revision)
}

func TestTheSDKsClientInEveryRevision(t *testing.T) {
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			r := newRig(t)
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).
				Connect(t.Context(), &mcp.IOTransport{Reader: r.out, Writer: r.in}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
			if err != nil {
				t.Fatal(err)
			}
			defer session.Close()
			if hello := session.InitializeResult(); hello.ProtocolVersion != revision || hello.ServerInfo.Name != "parley" {
				t.Errorf("got %+v", hello)
			}
			list, err := session.ListTools(t.Context(), nil)
			if err != nil {
				t.Fatal(err)
			}
			var hints []bool
			for _, tool := range list.Tools {
				hints = append(hints, tool.Annotations.ReadOnlyHint, *tool.Annotations.DestructiveHint, *tool.Annotations.OpenWorldHint)
			}
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "echo", Arguments: map[string]int{"n": 1}})
			if err != nil || result.Content[0].(*mcp.TextContent).Text != `{"n":1}` || !slices.Equal(hints, []bool{true, false, false, false, true, true}) {
				t.Errorf("got %+v, %v, and the hints %v", result, err, hints)
			}
		})
	}
}

func TestEachMessageGetsItsAnswerAndTheServerGoesOn(t *testing.T) {
	r := newRig(t)
	for _, c := range [][]string{
		{"\uFEFF" + call("9007199254740993", "echo", `{"n":9007199254740993}`) + "\r", `"id":9007199254740993,"result":{"content"`, `\"n\":9007199254740993`},
		{stateless("tools/call", "2026-07-28", `"name":"echo",`), `"resultType":"complete"`, `"name":"parley"`},
		{stateless("tools/list", "2026-07-28", ""), `"resultType":"complete"`, `"cacheScope":"private"`, `"ttlMs":0`},
		{stateless("server/discover", "2026-07-28", ""), `"resultType":"complete"`, `"2024-11-05"`, `"capabilities":{"tools":{}}`},
		{stateless("server/discover", "2099-01-01", ""), `"code":-32022`, `"requested":"2099-01-01"`},
		{strings.Replace(stateless("tools/list", "2026-07-28", ""), "clientCapabilities", "x", 1), `"code":-32602`},
		{`{"jsonrpc":"2.0","id":"a","method":"initialize","params":{"protocolVersion":"2099-01-01"}}`, `"id":"a"`, `"protocolVersion":"2025-11-25"`},
		{`{"jsonrpc":"2.0","method":"notifications/x"}` + "\n \n" + `{"jsonrpc":"2.0","id":5,"result":{}}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"ping"}`, `"id":2,"result":{}`},
		{`{"jsonrpc":"2.0","id":3,"method":"resources/list"}`, `"id":3`, `"code":-32601`},
		{call("4", "other", "{}"), `"code":-32602`, "tools/list"},
		{`{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":7}}`, `"id":4`, `"code":-32600`},
		{`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"echo","n\u0061me":"x"},"id":6}`, `"id":6`, `"code":-32600`, "duplicate"},
		{call("null", "echo", "{}"), `"id":null`, `"code":-32600`},
		{`{"id":1,"method":"ping"`, `"id":null`, `"code":-32700`},
		{`[]`, `"code":-32600`},
		{`[` + call("1", "echo", "{}") + `,{"jsonrpc":"2.0","method":"x"},{"jsonrpc":"2.0","id":2,"method":"ping"}]`, `[{"jsonrpc":"2.0","id":1,`, `},{"jsonrpc":"2.0","id":2,"result":{}}]`},
	} {
		r.send(c[0])
		r.expect(c[1:]...)
	}
}

func TestAnOversizedCallIsRefusedUnderItsID(t *testing.T) {
	r := newRig(t)
	huge := `{"a":"` + strings.Repeat("x", mcpstdio.MaxMessage) + `"}`
	r.send(call("1", "echo", huge))
	r.expect(`"id":1`, "larger than 64 MiB")
	r.send(`{"method":"tools/call","params":` + huge + `,"jsonrpc":"2.0","id":2}`)
	r.expect(`"id":2`, "larger than 64 MiB")
}

func TestAnswersTakeTheClientsFraming(t *testing.T) {
	r := newRig(t)
	body := call("1", "echo", "{\n}")
	fmt.Fprintf(r.in, "Content-Length: %d\r\n\r\n%s", len(body), body)
	if r.expect(`"id":1`); r.lines.Framing() != mcpstdio.ContentLength {
		t.Error("the answer had no Content-Length")
	}
}

func TestACancelledCallEndsUnansweredAndHoldsNoOtherUp(t *testing.T) {
	r := newRig(t)
	r.send(call("1", "wait", "{}"))
	<-r.waits
	r.send(call("1", "echo", "{}"))
	r.expect("still running")
	r.send(call(`"1"`, "echo", "{}"))
	r.expect(`"id":"1","result"`)
	r.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	<-r.waits
	r.in.Close()
	if err := <-r.served; err != nil { // an answer that nobody reads would hold this up
		t.Error(err)
	}
}

func TestTheEndOfInputEndsEveryCall(t *testing.T) {
	r := newRig(t)
	r.send(call("1", "wait", "{}") + "\n" + call("2", "echo", "{}"))
	r.in.Close()
	r.expect(`"id":2,"result"`)
	r.expect(`"id":1`, "closed its input")
	if err := <-r.served; err != nil || len(r.waits) != 2 {
		t.Errorf("got %v, with the call still running: %v", err, len(r.waits) != 2)
	}
}
