package main

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"
)

const (
	// handshakeVersion is the last MCP revision that starts with initialize.
	handshakeVersion = "2025-11-25"
	// maxMessage bounds any one message that yardstick reads.
	maxMessage = 64 << 20
)

// runEcho serves MCP on stdin and stdout until stdin closes.
func runEcho(args []string) error {
	fs := flag.NewFlagSet("echo", flag.ExitOnError)
	dummies := fs.Int("tools", 0, "further dummy tools to list (dummy_0, ...); they echo too")
	write := fs.Bool("write", false, "do not mark the tools read-only")
	delay := fs.Duration("delay", 0, "take this long to start")
	_ = fs.Parse(args) // it exits on an error
	time.Sleep(*delay)
	runtime.GOMAXPROCS(1) // one goroutine does all the work; leave the other cores alone
	return serveEcho(os.Stdin, os.Stdout, newEchoServer(*dummies, !*write))
}

// flushingReader flushes pending replies only when about to wait for input,
// so a burst of requests is answered with one write.
type flushingReader struct {
	in  io.Reader
	out *bufio.Writer
}

func (f flushingReader) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(p)
}

func serveEcho(in io.Reader, out io.Writer, s *echoServer) error {
	w := bufio.NewWriterSize(out, 64<<10)
	lines := bufio.NewScanner(flushingReader{in, w})
	lines.Buffer(make([]byte, 64<<10), maxMessage)
	var reply []byte
	for lines.Scan() {
		reply = s.appendReply(reply[:0], lines.Bytes())
		_, _ = w.Write(reply) // a write error is sticky and surfaces at the next Flush
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return w.Flush()
}

type echoServer struct {
	list  []byte          // the tools/list result
	names map[string]bool // tool names, as quoted JSON strings
}

func newEchoServer(dummies int, readOnly bool) *echoServer {
	const tool = `{"name":%s,"description":"Returns the text it is given.","annotations":{"readOnlyHint":%t},"inputSchema":` +
		`{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}}`
	s := &echoServer{names: map[string]bool{`"echo"`: true}}
	s.list = fmt.Appendf(nil, `{"tools":[`+tool, `"echo"`, readOnly)
	for i := range dummies {
		name := fmt.Sprintf(`"dummy_%d"`, i)
		s.names[name] = true
		s.list = fmt.Appendf(s.list, ","+tool, name, readOnly)
	}
	s.list = append(s.list, "]}"...)
	return s
}

// appendReply appends the reply line for msg, if msg is a request.
func (s *echoServer) appendReply(b []byte, msg raw) []byte {
	id, method, params := msg.get("id"), msg.get("method"), msg.get("params")
	if id == nil || method == nil {
		return b
	}
	b = append(append(b, `{"jsonrpc":"2.0","id":`...), id...)
	switch {
	case method.is("tools/call"):
		text := params.get("arguments", "text")
		if !s.names[string(params.get("name"))] || !text.isString() {
			b = append(b, `,"error":{"code":-32602,"message":"unknown tool, or text is not a string"}`...)
			break
		}
		b = append(b, `,"result":{"content":[{"type":"text","text":`...)
		b = append(append(b, text...), "}]}"...)
	case method.is("tools/list"):
		b = append(append(b, `,"result":`...), s.list...)
	case method.is("ping"):
		b = append(b, `,"result":{}`...)
	case method.is("initialize"):
		// Revisions are dates, so they sort as text.
		version, newest := params.get("protocolVersion"), quote(handshakeVersion)
		if !version.isString() || bytes.Compare(version, newest) > 0 {
			version = newest
		}
		b = fmt.Appendf(b, `,"result":{"protocolVersion":%s,"capabilities":{"tools":{}},`+
			`"serverInfo":{"name":"yardstick-echo","version":"1"}}`, version)
	default:
		b = append(b, `,"error":{"code":-32601,"message":"method not found"}`...)
	}
	return append(b, "}\n"...)
}
