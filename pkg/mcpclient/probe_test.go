package mcpclient_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/mcpclient/mcptest"
	"github.com/parley-agents/parley/pkg/mcpstdio"
)

type serveFunc = func(io.Reader, io.WriteCloser)

// supervise starts a server as often as negotiation asks.
func supervise(t *testing.T, serve serveFunc, opts mcpclient.Options) (s *mcpclient.Session, starts int, err error) {
	for {
		stdin, stdout := mcptest.Pipes(t, serve)
		s, err = mcpclient.Stdio(bounded(t), stdin, stdout, opts)
		starts++
		restart, again := errors.AsType[*mcpclient.RestartError](err)
		if err == nil {
			t.Cleanup(s.Close)
		}
		if !again || starts > 5 {
			return s, starts, err
		}
		opts.Hint = restart.Hint
	}
}

// headersOnly lets through only messages with a Content-Length. It takes every
// other line for a header; a strict one exits at the first that is not.
func headersOnly(serve serveFunc, strict bool) serveFunc {
	return func(in io.Reader, out io.WriteCloser) {
		inner, to := io.Pipe()
		go func() {
			defer to.Close()
			lines, length := textproto.NewReader(bufio.NewReader(in)), 0
			for {
				line, err := lines.ReadLine()
				if err != nil || strict && strings.HasPrefix(line, "{") {
					return
				}
				if n, ok := strings.CutPrefix(line, "Content-Length: "); ok {
					length, _ = strconv.Atoi(n)
				} else if line == "" {
					fmt.Fprintf(to, "Content-Length: %d\r\n\r\n", length)
					_, _ = io.CopyN(to, lines.R, int64(length))
				}
			}
		}()
		serve(inner, out)
	}
}

// slowly starts late. An eager one has its input read meanwhile, as by a wrapper.
func slowly(serve serveFunc, delay time.Duration, eager bool) serveFunc {
	return func(in io.Reader, out io.WriteCloser) {
		var early bytes.Buffer
		if eager {
			file := in.(interface{ SetReadDeadline(time.Time) error })
			_ = file.SetReadDeadline(time.Now().Add(delay))
			_, _ = early.ReadFrom(in)
			_ = file.SetReadDeadline(time.Time{})
		} else {
			time.Sleep(delay)
		}
		serve(io.MultiReader(&early, in), out)
	}
}

func TestNegotiation(t *testing.T) {
	t.Parallel()
	const old, newest = mcpclient.Revision20250618, mcpclient.Revision20260728
	const lines, headers = mcpstdio.Newline, mcpstdio.ContentLength
	plain := mcptest.Server{}.Serve
	for name, c := range map[string]struct {
		serve    serveFunc
		opts     mcpclient.Options
		revision string
		framing  mcpstdio.Framing
		starts   int
		repair   string
	}{
		"refuses the probe":      {serve: plain, revision: old, framing: lines, starts: 1},
		"ignores the probe":      {serve: mcptest.Server{"server/discover": mcptest.Ignore}.Serve, revision: old, framing: lines, starts: 1, repair: "does not answer server/discover"},
		"answers anything":       {serve: mcptest.Server{"server/discover": mcptest.Replying("{}")}.Serve, revision: old, framing: lines, starts: 1},
		"exits on the probe":     {serve: mcptest.Server{"server/discover": (*mcptest.Request).Exit}.Serve, revision: old, framing: lines, starts: 2},
		"wants headers":          {serve: headersOnly(plain, false), revision: old, framing: headers, starts: 1, repair: "Content-Length"},
		"exits without headers":  {serve: headersOnly(plain, true), revision: old, framing: headers, starts: 3, repair: "Content-Length"},
		"headers are configured": {serve: headersOnly(plain, true), opts: mcpclient.Options{Framing: headers}, revision: old, framing: headers, starts: 1},
		"slow":                   {serve: slowly(newSDKServer().serve, 2*time.Second, false), revision: newest, framing: lines, starts: 1},
		"slow behind a wrapper":  {serve: slowly(newSDKServer(newest).serve, 2*time.Second, true), revision: newest, framing: lines, starts: 1},
		"slow and old":           {serve: slowly(newSDKServer(old).serve, 2*time.Second, true), revision: old, framing: lines, starts: 1},
		"names no revision":      {serve: mcptest.Server{"initialize": mcptest.Replying("{}")}.Serve, revision: mcpclient.Revision20250326, framing: lines, starts: 1, repair: "revision"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, starts, err := supervise(t, c.serve, c.opts)
			check(t, err)
			check(t, s.Ping(bounded(t)))
			hint := s.Info().Hint
			if hint.Revision != c.revision || hint.Framing != c.framing || starts != c.starts {
				t.Errorf("%+v after %d starts", hint, starts)
			}
			if c.repair != "" {
				wantRepair(t, s, c.repair)
			}
			if c.repair != "" || c.starts > 1 {
				s, starts, err = supervise(t, c.serve, mcpclient.Options{Hint: hint})
				check(t, err)
				if s.Info().Hint != hint || starts != 1 {
					t.Errorf("with the hint %+v: %+v after %d starts", hint, s.Info().Hint, starts)
				}
			}
		})
	}
}

// The SDK's server exits when it reads a header.
func TestASlowServerRecoversFromTheOtherFraming(t *testing.T) {
	t.Parallel()
	delay := 5 * time.Second
	s, _, err := supervise(t, func(in io.Reader, out io.WriteCloser) {
		d := delay
		delay = 0
		slowly(newSDKServer().serve, d, true)(in, out)
	}, mcpclient.Options{})
	check(t, err)
	call(t, s, mcpclient.Call{Tool: "echo"})
	if hint := s.Info().Hint; hint.Framing != mcpstdio.Newline || hint.Revision != mcpclient.Revision20260728 {
		t.Errorf("negotiated %+v", hint)
	}
}

func TestAnAlwaysSlowServerThatAnswersAndThenMeetsAHeaderIsStartedAgain(t *testing.T) {
	t.Parallel()
	strict := func(in io.Reader, out io.WriteCloser) {
		inner, to := io.Pipe()
		go func() {
			defer to.Close()
			for lines := bufio.NewScanner(in); lines.Scan(); {
				if strings.HasPrefix(lines.Text(), "Content-Length") {
					time.Sleep(time.Second) // the handshake is answered first
					return
				}
				fmt.Fprintln(to, lines.Text())
			}
		}()
		mcptest.Server{"server/discover": mcptest.Ignore}.Serve(inner, out)
	}
	s, _, err := supervise(t, slowly(strict, 5*time.Second, true), mcpclient.Options{})
	check(t, err)
	check(t, s.Ping(bounded(t)))
}

func TestNegotiationFails(t *testing.T) {
	t.Parallel()
	_, starts, err := supervise(t, func(io.Reader, io.WriteCloser) {}, mcpclient.Options{})
	if !errors.Is(err, mcpclient.ErrClosed) || starts != 3 {
		t.Errorf("a server that always exits: %v after %d starts", err, starts)
	}
	refusing := mcptest.Server{"initialize": func(r *mcptest.Request) { r.Fail(-32603, "no database") }}
	_, _, err = supervise(t, refusing.Serve, mcpclient.Options{})
	wantText(t, fmt.Append(nil, err), "no database")

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	stdin, stdout := mcptest.Pipes(t, func(in io.Reader, _ io.WriteCloser) { _, _ = io.Copy(io.Discard, in) })
	if _, err := mcpclient.Stdio(ctx, stdin, stdout, mcpclient.Options{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a silent server: %v", err)
	}
}

func TestATimeOutPointsToStrayText(t *testing.T) {
	t.Parallel()
	stdin, stdout := mcptest.Pipes(t, func(in io.Reader, out io.WriteCloser) {
		_, _ = in.Read(make([]byte, 1<<16))
		fmt.Fprintln(out, "Listening on port 3000")
		_, _ = io.Copy(io.Discard, in)
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := mcpclient.Stdio(ctx, stdin, stdout, mcpclient.Options{Log: func(string) { cancel() }})
	wantText(t, fmt.Append(nil, err), "printed text that is not MCP")
}
