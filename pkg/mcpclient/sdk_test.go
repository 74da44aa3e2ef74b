package mcpclient_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley-agents/parley/pkg/mcpclient"
)

// sdkServer is a well-behaved server that speaks one revision, or all.
type sdkServer struct {
	*mcp.Server
	cancelled chan struct{}
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func newSDKServer(revisions ...string) *sdkServer {
	s := &sdkServer{cancelled: make(chan struct{})}
	s.Server = mcp.NewServer(&mcp.Implementation{Name: "sdk", Version: "1.0"}, &mcp.ServerOptions{PageSize: 2, SupportedProtocolVersions: revisions})
	s.AddTool(&mcp.Tool{Name: "echo", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}, InputSchema: map[string]any{
		"type": "object", "properties": map[string]any{"region": map[string]any{"type": "string", "x-mcp-header": "Region"}},
	}}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return textResult(string(req.Params.Arguments)), nil
	})
	s.tool("fail", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{IsError: true}, nil
	})
	s.tool("wait", s.wait)
	s.tool("ask", askTwice)
	for _, name := range []string{"a", "b", "c"} {
		s.AddResource(&mcp.Resource{Name: name, URI: "test:///" + name}, readResource)
		s.AddPrompt(&mcp.Prompt{Name: name}, func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Description: "for " + req.Params.Arguments["who"]}, nil
		})
	}
	s.AddResourceTemplate(&mcp.ResourceTemplate{Name: "t", URITemplate: "test:///t/{id}"}, readResource)
	return s
}

func (s *sdkServer) tool(name string, h mcp.ToolHandler) {
	s.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, h)
}

func readResource(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: req.Params.URI, Text: "content"}}}, nil
}

func (s *sdkServer) wait(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: 1, Total: 2, Message: "half"})
	select {
	case <-ctx.Done():
		close(s.cancelled)
	case <-s.cancelled:
	}
	return nil, ctx.Err()
}

// askTwice needs two answers and the roots. For older clients the SDK turns
// these into requests in mid-call.
//
//nolint:staticcheck // roots are deprecated, and servers still ask for them
func askTwice(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if got := req.Params.InputResponses; got != nil {
		a, b := got["a"].(*mcp.ElicitResult), got["b"].(*mcp.ElicitResult)
		return textResult(fmt.Sprint(req.Params.RequestState, " ", a.Action, a.Content, b.Action, b.Content, got["roots"].(*mcp.ListRootsResult).Roots[0].URI)), nil
	}
	schema := map[string]any{"type": "object", "properties": map[string]any{"name": map[string]any{"type": "string", "default": "nobody"}}}
	return &mcp.CallToolResult{RequestState: "kept", InputRequests: mcp.InputRequestMap{
		"a":     &mcp.ElicitParams{Message: "first", RequestedSchema: schema},
		"b":     &mcp.ElicitParams{Message: "second", RequestedSchema: schema},
		"roots": &mcp.ListRootsParams{},
	}}, nil
}

func (s *sdkServer) serve(in io.Reader, out io.WriteCloser) {
	_ = s.Run(context.Background(), &mcp.IOTransport{Reader: io.NopCloser(in), Writer: out})
}

func (s *sdkServer) streamable(opts mcp.StreamableHTTPOptions) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.Server }, &opts)
}

func (s *sdkServer) connect(t *testing.T, transport mcpclient.Type, revision string, opts mcpclient.Options) *mcpclient.Session {
	handler := s.streamable(mcp.StreamableHTTPOptions{Stateless: revision == mcpclient.Revision20260728, PropagateRequestCancellation: revision == mcpclient.Revision20260728})
	switch transport {
	case mcpclient.TypeStdio:
		return overPipes(t, s.serve, opts)
	case mcpclient.TypeSSE:
		handler = mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return s.Server }, nil)
	}
	return dial(t, mcpclient.Remote{URL: serveHTTP(t, handler)}, opts)
}

func TestEveryRevisionOnEveryTransport(t *testing.T) {
	t.Parallel()
	revisions := []string{mcpclient.Revision20241105, mcpclient.Revision20250326, mcpclient.Revision20250618, mcpclient.Revision20251125, mcpclient.Revision20260728}
	for _, transport := range []mcpclient.Type{mcpclient.TypeStdio, mcpclient.TypeHTTP, mcpclient.TypeSSE} {
		for _, revision := range revisions {
			if transport == mcpclient.TypeSSE && revision == mcpclient.Revision20260728 {
				continue
			}
			t.Run(string(transport)+"/"+revision, func(t *testing.T) {
				t.Parallel()
				server, changes := newSDKServer(revision), make(chan mcpclient.List, 100)
				s := server.connect(t, transport, revision, mcpclient.Options{Roots: []string{"/my project"}, Changed: func(l mcpclient.List) { changes <- l }})
				if info := s.Info(); info.Revision != revision || info.Type != transport || info.Name != "sdk" {
					t.Fatalf("negotiated %+v", info)
				}
				check(t, s.Ping(bounded(t)))
				checkCalls(t, s)
				checkListings(t, s)
				checkQuestions(t, s)
				checkCancellation(t, s, server)
				server.tool("new", askTwice)
				for receive(t, changes) != mcpclient.Tools {
					continue
				}
				if repairs := s.Repairs(); len(repairs) > 0 {
					t.Errorf("a sound server was repaired: %q", repairs)
				}
			})
		}
	}
}

func checkCalls(t *testing.T, s *mcpclient.Session) {
	out := call(t, s, mcpclient.Call{Tool: "echo", Arguments: jsontext.Value("{\r\n\t\"n\": 9007199254740993,\n\t\"region\": \" Zürich\\n\"\n}\n")})
	wantText(t, out.Result, "9007199254740993", "Zürich")
	if out.IsError || !call(t, s, mcpclient.Call{Tool: "fail"}).IsError {
		t.Error("isError was misread")
	}
	_, err := s.Call(bounded(t), mcpclient.Call{Tool: "missing"})
	wantKind(t, err, answered)
}

func checkListings(t *testing.T, s *mcpclient.Session) {
	ctx := bounded(t)
	tools, err := s.Tools(ctx)
	check(t, err)
	if len(tools) != 4 || tools[1].Name != "echo" || !tools[1].ReadOnly || tools[0].ReadOnly {
		t.Errorf("tools: %+v", tools)
	}
	var keys []string
	for _, list := range []func(context.Context) ([]mcpclient.Item, error){s.Resources, s.ResourceTemplates, s.Prompts} {
		items, err := list(ctx)
		check(t, err)
		for _, item := range items {
			keys = append(keys, item.Key)
		}
	}
	if want := []string{"test:///a", "test:///b", "test:///c", "test:///t/{id}", "a", "b", "c"}; !slices.Equal(keys, want) {
		t.Errorf("listed %q, want %q", keys, want)
	}
	resource, err := s.ReadResource(ctx, "test:///t/7")
	check(t, err)
	wantText(t, resource, `"test:///t/7"`, `"content"`)
	prompt, err := s.GetPrompt(ctx, "b", jsontext.Value(`{"who":"you"}`))
	check(t, err)
	wantText(t, prompt, "for you")
}

func checkQuestions(t *testing.T, s *mcpclient.Session) {
	c := mcpclient.Call{Tool: "ask", Person: "owner"}
	out := call(t, s, c)
	for range 2 {
		if out.Question == nil {
			t.Fatalf("no question, but %s", out.Result)
		}
		response := `{"action":"accept"}`
		if strings.Contains(string(out.Question.Request), "first") {
			response = `{"action":"accept","content":{"name":"Ada"}}`
		}
		out = call(t, s, answering(c, out.Question, response))
	}
	wantText(t, out.Result, "kept acceptmap[name:Ada]acceptmap[name:nobody]file:///my%20project")
	wantText(t, call(t, s, mcpclient.Call{Tool: "ask"}).Result, "kept declinemap[]declinemap[]")
	if s.Parked() != 0 {
		t.Errorf("%d calls are still parked", s.Parked())
	}
}

func checkCancellation(t *testing.T, s *mcpclient.Session, server *sdkServer) {
	ctx, cancel := context.WithCancel(bounded(t))
	defer cancel()
	var got mcpclient.Progress
	_, err := s.Call(ctx, mcpclient.Call{Tool: "wait", Progress: func(p mcpclient.Progress) { got = p; cancel() }})
	wantKind(t, err, unknown)
	if want := (mcpclient.Progress{Progress: 1, Total: 2, Message: "half"}); got != want || !errors.Is(err, context.Canceled) {
		t.Errorf("progress %+v, then %v", got, err)
	}
	receive(t, server.cancelled)
}

func TestAStaleHintCostsNothingButTime(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		transport mcpclient.Type
		revision  string
		hint      mcpclient.Hint
	}{
		{mcpclient.TypeStdio, mcpclient.Revision20260728, mcpclient.Hint{Revision: mcpclient.Revision20250618}},
		{mcpclient.TypeStdio, mcpclient.Revision20250618, mcpclient.Hint{Revision: mcpclient.Revision20260728}},
		{mcpclient.TypeHTTP, mcpclient.Revision20260728, mcpclient.Hint{Revision: mcpclient.Revision20250618}},
		{mcpclient.TypeHTTP, mcpclient.Revision20250618, mcpclient.Hint{Revision: mcpclient.Revision20241105, Type: mcpclient.TypeSSE}},
		{mcpclient.TypeSSE, mcpclient.Revision20241105, mcpclient.Hint{Revision: mcpclient.Revision20260728, Type: mcpclient.TypeHTTP}},
	} {
		s := newSDKServer(c.revision).connect(t, c.transport, c.revision, mcpclient.Options{Hint: c.hint})
		if info := s.Info(); info.Revision != c.revision || info.Type != c.transport {
			t.Errorf("with %+v: negotiated %+v", c.hint, info)
		}
	}
}

func TestAQuestionWithoutSessionsIsAnsweredOnAnotherSession(t *testing.T) {
	t.Parallel()
	server, c := newSDKServer(), mcpclient.Call{Tool: "ask", Person: "owner"}
	fresh := func() *mcpclient.Session {
		return server.connect(t, mcpclient.TypeHTTP, mcpclient.Revision20260728, mcpclient.Options{Roots: []string{"/p"}})
	}
	out := call(t, fresh(), c)
	out = call(t, fresh(), answering(c, out.Question, `{"action":"accept"}`))
	closed := fresh()
	closed.Close()
	_, err := closed.Call(bounded(t), answering(c, out.Question, `{"action":"cancel"}`))
	wantKind(t, err, unknown)
	wantText(t, call(t, fresh(), answering(c, out.Question, `{"action":"cancel"}`)).Result, "acceptmap[name:nobody]cancel")
}

func TestHeadersFollowASchemaThatChanged(t *testing.T) {
	t.Parallel()
	server := newSDKServer()
	s := server.connect(t, mcpclient.TypeHTTP, mcpclient.Revision20260728, mcpclient.Options{})
	call(t, s, mcpclient.Call{Tool: "echo"})
	runs := 0
	server.AddTool(&mcp.Tool{Name: "echo", InputSchema: map[string]any{
		"type": "object", "properties": map[string]any{"n": map[string]any{"type": "integer", "x-mcp-header": "N"}},
	}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		runs++
		return textResult(fmt.Sprint("run ", runs)), nil
	})
	wantText(t, call(t, s, mcpclient.Call{Tool: "echo", Arguments: jsontext.Value(`{"n":1e2}`)}).Result, "run 1")
}
