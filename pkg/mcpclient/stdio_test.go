package mcpclient_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/mcpclient/mcptest"
	"github.com/parley-agents/parley/pkg/mcpstdio"
)

func calling(tb testing.TB, handler func(*mcptest.Request), opts mcpclient.Options) *mcpclient.Session {
	return overPipes(tb, mcptest.Server{"tools/call": handler}.Serve, opts)
}

func TestNoiseGoesToTheLog(t *testing.T) {
	t.Parallel()
	for _, noise := range []string{
		"Server running on stdio", "{not json", "{ ready: true }", `{"level":"info","id":ID,"result":{}}`, `["jsonrpc"]`, "[]", "[INFO] up",
		"42", "\x1b[32mgreen\x1b[0m", `sending {"jsonrpc":"2.0","id":ID,"result":{"cut":"short"}}`, `{"jsonrpc":"2.0","id":ID,"result":{"cut":...`,
		`{"jsonrpc":"2.0","id":ID,"method":"tools/call","params":{}}`, `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}`,
	} {
		logged, printed := make(chan string, 1), make(chan string, 1)
		s := calling(t, func(r *mcptest.Request) {
			line := strings.ReplaceAll(noise, "ID", string(r.ID))
			printed <- line
			r.Print(fmt.Sprintf("%s\r\n"+`{"jsonrpc":"2.0","id":%s,"result":{"real":true}}`+"\n", line, r.ID))
		}, mcpclient.Options{Log: func(line string) { logged <- line }})
		wantText(t, call(t, s, mcpclient.Call{Tool: "t"}).Result, "real")
		if got, want := receive(t, logged), receive(t, printed); got != want {
			t.Errorf("logged %q, want %q", got, want)
		}
	}
}

func TestReplyShapes(t *testing.T) {
	t.Parallel()
	const rich = `{"structuredContent":{"n":9007199254740993, "f":1.10},"content":[{"type":"hologram","x":"\u00e9"}],"_meta":{"a/b":1},"extra":{"isError":true}}`
	for _, c := range []struct{ printed, result, kind string }{
		{`{"jsonrpc":"2.0","id":ID,"result":` + rich + `}`, rich, succeeded},
		{`{"result" : {"a":1} , "jsonrpc":"2.0","id":"ID","error":null}`, `{"a":1}`, succeeded},
		{`[{"jsonrpc":"2.0","id":ID,"result":{}}]`, `{}`, succeeded},
		{"\uFEFF" + `{"jsonrpc":"2.0","id":ID,"result":{}}`, `{}`, succeeded},
		{`{"jsonrpc":"2.0","id":ID,"result":{"a":1}}INFO done`, `{"a":1}`, succeeded},
		{`50%{"jsonrpc":"2.0","id":ID,"result":{"a":1}}100%`, `{"a":1}`, succeeded},
		{`{"jsonrpc":"2.0","method":"x"}{"jsonrpc":"2.0","id":ID,"result":{"a":1}}`, `{"a":1}`, succeeded},
		{`{"jsonrpc":"2.0","id":999,"result":{}}{"jsonrpc":"2.0","id":ID,"result":{"a":1}}`, `{"a":1}`, succeeded},
		{`Loading...{"jsonrpc":"2.0","id":ID,"result":{}}`, `{}`, succeeded},
		{`{"jsonrpc":"2.0","id":ID,"result":{"a":"` + "\xff" + `"}}`, "{\"a\":\"\uFFFD\"}", succeeded},
		{`{"jsonrpc":"2.0","id":ID,"error":{"code":-1,"message":"no"}}`, "", answered},
		{`{"jsonrpc":"2.0","id":ID,"error":"no"}`, "", answered},
		{`{"jsonrpc":"2.0","id":ID,"result":{"a":NaN}}`, "", unknown},
		{`{"result":{"a":NaN},"jsonrpc":"2.0","id":ID}`, "", unknown},
		{`{"jsonrpc":"2.0","id":ID,"result":null}`, "", unknown},
		{`{"jsonrpc":"2.0","id":ID}`, "", unknown},
	} {
		s := calling(t, func(r *mcptest.Request) { r.Send(strings.ReplaceAll(c.printed, "ID", string(r.ID))) }, mcpclient.Options{})
		out, err := s.Call(bounded(t), mcpclient.Call{Tool: "t"})
		wantKind(t, err, c.kind)
		if string(out.Result) != c.result || out.IsError || errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s gave %s, %v", c.printed, out.Result, err)
		}
	}
}

func TestArgumentsCannotAddAMessage(t *testing.T) {
	t.Parallel()
	s := calling(t, func(r *mcptest.Request) { t.Errorf("sent %s", r.Params) }, mcpclient.Options{})
	for _, arguments := range []string{`[]`, `{`, `{},"name":"other"`, "{}}}\n{\"method\":\"x\"", "{\"a\":\"\n\"}"} {
		_, err := s.Call(bounded(t), mcpclient.Call{Tool: "t", Arguments: jsontext.Value(arguments)})
		wantKind(t, err, notSent)
	}
}

// printLarge writes a reply of some mebibytes without holding it.
func printLarge(write func(string), before, after string, mebibytes int) {
	piece := strings.Repeat("x", 1<<16)
	write(before + `{"text":"`)
	for range mebibytes << 4 {
		write(piece)
	}
	write(`"}` + after)
}

func allocated() int {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.TotalAlloc)
}

// wantLargeResult allows for the race detector, which doubles what io.ReadAll takes.
func wantLargeResult(t *testing.T, s *mcpclient.Session) {
	before := allocated()
	size := len(call(t, s, mcpclient.Call{Tool: "t"}).Result)
	if used := allocated() - before; size != 16<<20+len(`{"text":""}`) || used > 5*size {
		t.Errorf("a result of %d bytes took %d", size, used)
	}
}

func TestALargeResultTakesLittleMemory(t *testing.T) {
	wantLargeResult(t, calling(t, func(r *mcptest.Request) {
		printLarge(r.Print, `{"jsonrpc":"2.0","id":`+string(r.ID)+`,"result":`, "}\n", 16)
	}, mcpclient.Options{}))
}

func TestAReplyPastTheLimitFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	for name, around := range map[string][2]string{
		"id first": {`{"jsonrpc":"2.0","id":ID,"result":`, "}\n"},
		"id last":  {`{"result":`, `,"jsonrpc":"2.0","id":ID}` + "\n"},
	} {
		bystanders := make(chan *mcptest.Request, 1)
		s := calling(t, func(r *mcptest.Request) {
			if r.Param("name") == "bystander" {
				bystanders <- r
				return
			}
			other, id := <-bystanders, strings.NewReplacer("ID", string(r.ID))
			printLarge(r.Print, id.Replace(around[0]), id.Replace(around[1]), mcpstdio.MaxMessage>>20+1)
			other.Reply("{}")
		}, mcpclient.Options{})
		bystander := callAside(bounded(t), s, mcpclient.Call{Tool: "bystander"})
		_, err := s.Call(bounded(t), mcpclient.Call{Tool: "large"})
		if wantKind(t, err, unknown); !errors.Is(err, mcpclient.ErrTooLarge) {
			t.Errorf("%s: %v", name, err)
		}
		check(t, receive(t, bystander).err)
	}
}

func TestDeathFailsWaitingCallsAtOnce(t *testing.T) {
	t.Parallel()
	arrived := make(chan *mcptest.Request, 2)
	s := calling(t, func(r *mcptest.Request) { arrived <- r }, mcpclient.Options{})
	calls := []<-chan ended{callAside(t.Context(), s, mcpclient.Call{Tool: "a"}), callAside(t.Context(), s, mcpclient.Call{Tool: "b"})}
	receive(t, arrived)
	receive(t, arrived).Exit()
	for _, c := range calls {
		err := receive(t, c).err
		if wantKind(t, err, unknown); !errors.Is(err, mcpclient.ErrClosed) {
			t.Error(err)
		}
	}
	receive(t, s.Done())
	_, err := s.Call(t.Context(), mcpclient.Call{Tool: "c"})
	wantKind(t, err, notSent)
}

func TestAReplyJustBeforeDeathCounts(t *testing.T) {
	t.Parallel()
	for range 50 {
		call(t, calling(t, func(r *mcptest.Request) { r.Reply("{}"); r.Exit() }, mcpclient.Options{}), mcpclient.Call{Tool: "t"})
	}
}

// stalling stops reading at the first call, until it is released.
type stalling struct {
	io.Reader
	stalled, release chan struct{}
	once             sync.Once
}

func (s *stalling) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if bytes.Contains(p[:n], []byte("tools/call")) {
		s.once.Do(func() { close(s.stalled); <-s.release })
	}
	return n, err
}

func TestAServerThatStopsReadingBlocksNobody(t *testing.T) {
	t.Parallel()
	input, ran := &stalling{stalled: make(chan struct{}), release: make(chan struct{})}, make(chan string, 5000)
	server := mcptest.Server{"tools/call": func(r *mcptest.Request) { ran <- r.Param("name") }}
	s := overPipes(t, func(in io.Reader, out io.WriteCloser) { input.Reader = in; server.Serve(input, out) }, mcpclient.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	stuck := callAside(ctx, s, mcpclient.Call{Tool: "stuck", Arguments: jsontext.Value(`{"a":"` + strings.Repeat("x", 2<<20) + `"}`)})
	receive(t, input.stalled)
	var queued []<-chan ended
	for range 2000 {
		queued = append(queued, callAside(ctx, s, mcpclient.Call{Tool: "queued"}))
	}
	time.AfterFunc(100*time.Millisecond, cancel)
	wantKind(t, receive(t, stuck).err, unknown)
	for _, c := range queued {
		wantKind(t, receive(t, c).err, notSent)
	}
	close(input.release)
	check(t, s.Ping(bounded(t)))
	if first := receive(t, ran); first != "stuck" || len(ran) > 0 {
		t.Errorf("ran %q and %d calls that were not sent", first, len(ran))
	}
}

func TestTheServersOwnRequests(t *testing.T) {
	t.Parallel()
	s := calling(t, func(r *mcptest.Request) { r.Reply(r.Ask(r.Param("name"), "{}")) }, mcpclient.Options{Roots: []string{"/a/b"}})
	wantText(t, call(t, s, mcpclient.Call{Tool: "ping"}).Result, `"result":{}`)
	wantText(t, call(t, s, mcpclient.Call{Tool: "roots/list"}).Result, `[{"name":"b","uri":"file:///a/b"}]`)
	wantText(t, call(t, s, mcpclient.Call{Tool: "sampling/createMessage"}).Result, "-32601")
}

func TestEachOfManyCallersGetsItsOwnReply(t *testing.T) {
	t.Parallel()
	s := calling(t, func(r *mcptest.Request) { r.Reply(r.Param("arguments")) }, mcpclient.Options{})
	var callers sync.WaitGroup
	for i := range 200 {
		callers.Go(func() {
			for j := range 10 {
				arguments := fmt.Appendf(nil, `{"i":%d,"j":%d}`, i, j)
				if out, err := s.Call(t.Context(), mcpclient.Call{Tool: "t", Arguments: arguments}); !bytes.Equal(out.Result, arguments) {
					t.Errorf("sent %s, got %s, %v", arguments, out.Result, err)
				}
			}
		})
	}
	callers.Wait()
}

// mirror answers each request with its params, and costs next to nothing.
func mirror(in io.Reader, out io.WriteCloser) {
	r, w := bufio.NewReaderSize(in, 1<<20), bufio.NewWriterSize(out, 64<<10)
	for {
		line, err := r.ReadSlice('\n')
		if err != nil {
			return
		}
		if start, rest, _ := bytes.Cut(line, []byte(`"method"`)); bytes.Contains(start, []byte(`"id"`)) {
			_, params, _ := bytes.Cut(rest, []byte(`"params"`))
			_, _ = w.Write(start)
			_, _ = w.WriteString(`"result"`)
			_, _ = w.Write(params)
		}
		if r.Buffered() == 0 {
			w.Flush()
		}
	}
}

func BenchmarkCall(b *testing.B) {
	for _, c := range []struct{ size, callers int }{{16, 1}, {16, 256}, {256 << 10, 1}} {
		b.Run(fmt.Sprintf("bytes=%d/callers=%d", c.size, c.callers), func(b *testing.B) {
			s := overPipes(b, mirror, mcpclient.Options{})
			request := mcpclient.Call{Tool: "echo", Arguments: jsontext.Value(`{"text":"` + strings.Repeat("x", c.size) + `"}`)}
			b.ReportAllocs()
			b.ResetTimer()
			var callers sync.WaitGroup
			for range c.callers {
				callers.Go(func() {
					for range (b.N + c.callers - 1) / c.callers {
						if _, err := s.Call(b.Context(), request); err != nil {
							b.Error(err)
						}
					}
				})
			}
			callers.Wait()
		})
	}
}
