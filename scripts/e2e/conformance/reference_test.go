//go:build interop

package conformance_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/mcpclient"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, cmd *exec.Cmd) (stop func()) {
	check(t, cmd.Start())
	stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	t.Cleanup(stop)
	return stop
}

func freePort(t *testing.T) int {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port
}

// listen starts the reference server on a port, and waits for it.
func listen(ctx context.Context, t *testing.T, mode string, port int) (stop func()) {
	cmd := exec.Command(installed(t, "mcp-server-everything"), mode)
	cmd.Env = append(cmd.Environ(), fmt.Sprint("PORT=", port))
	stop = start(t, cmd)
	for ctx.Err() == nil {
		if conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			conn.Close()
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return stop
}

func TestTheReferenceServer(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	t.Run("stdio", func(t *testing.T) {
		cmd := exec.Command(installed(t, "mcp-server-everything"))
		stdin, inErr := cmd.StdinPipe()
		stdout, outErr := cmd.StdoutPipe()
		check(t, errors.Join(inErr, outErr))
		start(t, cmd)
		s, err := mcpclient.Stdio(ctx, stdin, stdout, mcpclient.Options{})
		check(t, err)
		defer s.Close()
		exercise(ctx, t, s, mcpclient.TypeStdio)
	})
	t.Run("sse", func(t *testing.T) {
		port := freePort(t)
		listen(ctx, t, "sse", port)
		s, err := mcpclient.Dial(ctx, mcpclient.Remote{URL: fmt.Sprintf("http://127.0.0.1:%d/sse", port)}, mcpclient.Options{})
		check(t, err)
		defer s.Close()
		exercise(ctx, t, s, mcpclient.TypeSSE)
	})
	t.Run("http, across a restart", func(t *testing.T) {
		port := freePort(t)
		stop := listen(ctx, t, "streamableHttp", port)
		s, err := mcpclient.Dial(ctx, mcpclient.Remote{URL: fmt.Sprintf("http://127.0.0.1:%d/mcp", port)}, mcpclient.Options{})
		check(t, err)
		defer s.Close()
		exercise(ctx, t, s, mcpclient.TypeHTTP)
		stop()
		listen(ctx, t, "streamableHttp", port)
		exercise(ctx, t, s, mcpclient.TypeHTTP)
	})
}

func exercise(ctx context.Context, t *testing.T, s *mcpclient.Session, want mcpclient.Type) {
	var steps int
	_, err := s.Call(ctx, mcpclient.Call{
		Tool: "trigger-long-running-operation", Arguments: jsontext.Value(`{"duration":0.1,"steps":3}`),
		Progress: func(mcpclient.Progress) { steps++ },
	})
	check(t, err)
	tools, err := s.Tools(ctx)
	check(t, err)
	if s.Info().Type != want || len(tools) < 10 || steps != 3 {
		t.Errorf("%+v with %d tools and %d steps", s.Info().Hint, len(tools), steps)
	}
	ask := mcpclient.Call{Tool: "trigger-elicitation-request", Person: "tester"}
	out, err := s.Call(ctx, ask)
	if err != nil || out.Question == nil {
		t.Fatalf("no question, but %s, %v", out.Result, err)
	}
	ask.Answer = &mcpclient.Answer{State: out.Question.State, Response: jsontext.Value(`{"action":"accept","content":{"name":"an answer"}}`)}
	if out, err = s.Call(ctx, ask); !strings.Contains(string(out.Result), "an answer") {
		t.Errorf("%s, %v", out.Result, err)
	}
}
