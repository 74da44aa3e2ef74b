package mcpclient_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/mcpclient/mcptest"
)

const patience = 30 * time.Second

func bounded(tb testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	tb.Cleanup(cancel)
	return ctx
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func receive[T any](tb testing.TB, c <-chan T) (v T) {
	tb.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		tb.Fatal("nothing came")
	}
	return v
}

func overPipes(tb testing.TB, serve func(io.Reader, io.WriteCloser), opts mcpclient.Options) *mcpclient.Session {
	tb.Helper()
	stdin, stdout := mcptest.Pipes(tb, serve)
	s, err := mcpclient.Stdio(bounded(tb), stdin, stdout, opts)
	check(tb, err)
	tb.Cleanup(s.Close)
	return s
}

func serveHTTP(tb testing.TB, h http.Handler) string {
	server := httptest.NewServer(h)
	tb.Cleanup(server.Close)
	return server.URL
}

func dial(tb testing.TB, remote mcpclient.Remote, opts mcpclient.Options) *mcpclient.Session {
	tb.Helper()
	s, err := mcpclient.Dial(bounded(tb), remote, opts)
	check(tb, err)
	tb.Cleanup(s.Close)
	return s
}

func call(tb testing.TB, s *mcpclient.Session, c mcpclient.Call) mcpclient.Outcome {
	tb.Helper()
	out, err := s.Call(bounded(tb), c)
	check(tb, err)
	return out
}

type ended struct {
	mcpclient.Outcome
	err error
}

func callAside(ctx context.Context, s *mcpclient.Session, c mcpclient.Call) <-chan ended {
	done := make(chan ended, 1)
	go func() {
		out, err := s.Call(ctx, c)
		done <- ended{out, err}
	}()
	return done
}

func answering(c mcpclient.Call, q *mcpclient.Question, response string) mcpclient.Call {
	c.Answer = &mcpclient.Answer{State: q.State, Response: jsontext.Value(response)}
	return c
}

func wantText(tb testing.TB, got []byte, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(string(got), part) {
			tb.Fatalf("%.500s lacks %s", got, part)
		}
	}
}

func wantRepair(tb testing.TB, s *mcpclient.Session, part string) {
	tb.Helper()
	if !slices.ContainsFunc(s.Repairs(), func(r string) bool { return strings.Contains(r, part) }) {
		tb.Fatalf("the repairs %q lack %q", s.Repairs(), part)
	}
}

// The three kinds of error, and none.
const (
	succeeded = "no error"
	notSent   = "not sent"
	answered  = "a JSON-RPC error"
	unknown   = "unknown"
)

func wantKind(tb testing.TB, err error, want string) {
	tb.Helper()
	got := unknown
	if _, ok := errors.AsType[*mcpclient.Error](err); errors.Is(err, mcpclient.ErrNotSent) {
		got = notSent
	} else if ok {
		got = answered
	} else if err == nil {
		got = succeeded
	}
	if got != want {
		tb.Fatalf("got %s (%v), want %s", got, err, want)
	}
}
